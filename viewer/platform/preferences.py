"""Settings that persist between launches."""

import json
from contextlib import suppress
from dataclasses import fields, replace
from enum import Enum
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QSettings

from viewer.platform.theme import THEME_NAMES

MAX_RECENT_COUNT = 10


class Preferences:
    def __init__(self, directory: Path) -> None:
        self.directory, self.log_path = directory, directory / "errors.log"
        self._settings = QSettings(str(directory / "settings.ini"), QSettings.Format.IniFormat)

    @property
    def theme(self) -> str:
        name = self._settings.value("theme")
        return str(name) if name in THEME_NAMES else THEME_NAMES[0]

    @theme.setter
    def theme(self, name: str) -> None:
        self._settings.setValue("theme", name)

    @property
    def recognition_model_directory(self) -> Path | None:
        """A local copy of ResNet-18, or None to download it."""
        directory = self._settings.value("network")
        return Path(str(directory)) if directory else None

    @recognition_model_directory.setter
    def recognition_model_directory(self, directory: Path | None) -> None:
        self._settings.setValue("network", str(directory or ""))

    @property
    def recent_paths(self) -> list[Path]:
        paths = self._settings.value("recent") or []
        return [Path(str(path)) for path in (paths if isinstance(paths, list) else [paths])]

    def add_recent_path(self, path: Path) -> None:
        paths = dict.fromkeys([path, *self.recent_paths])
        self._settings.setValue("recent", [str(path) for path in paths][:MAX_RECENT_COUNT])

    def get_layout(self, name: str) -> QByteArray:
        layout = self._settings.value(f"layout/{name}")
        return layout if isinstance(layout, QByteArray) else QByteArray()

    def set_layout(self, name: str, layout: QByteArray) -> None:
        self._settings.setValue(f"layout/{name}", layout)
        self._settings.sync()

    def get_json[T](self, key: str, default: T) -> T:
        """Return `default` if the stored value is absent, corrupted or of another type."""
        with suppress(ValueError):
            value = json.loads(str(self._settings.value(key)))
            if type(value) is type(default):
                return value
        return default

    def set_json(self, key: str, value: object) -> None:
        self._settings.setValue(key, json.dumps(value))

    def load_fields[T: Any](self, key: str, default: T) -> T:
        """Return the dataclass `default` with the scalar and enum fields that `save_fields` stored."""
        stored_values: dict[str, Any] = self.get_json(key, {})
        changes: dict[str, Any] = {}
        for name, default_value in _get_storable_fields(default).items():
            value = stored_values.get(name)
            if isinstance(default_value, Enum):
                changes[name] = type(default_value).__members__.get(str(value), default_value)
            elif type(value) is type(default_value):
                changes[name] = value
        return replace(default, **changes)

    def save_fields[T](self, key: str, instance: T, default: T) -> None:
        """Store only the fields that differ from `default`, which may depend on the scan."""
        values = _get_storable_fields(instance).items() - _get_storable_fields(default).items()
        self.set_json(key, {name: value.name if isinstance(value, Enum) else value for name, value in values})


def _get_storable_fields(instance: Any) -> dict[str, Any]:
    values = {field.name: getattr(instance, field.name) for field in fields(instance)}
    return {
        name: value for name, value in values.items() if isinstance(value, bool | int | float | str | Enum)
    }
