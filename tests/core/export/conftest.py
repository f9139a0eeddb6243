import pytest

from core.datasets.loader import load_scene
from core.export.exporter import ExportOptions, ViewMetadata, export_views
from tests.support.scan_writers import create_completed_view


@pytest.fixture
def start_export(scan_directory):
    """Return a function that creates the export job for `views` (default: three) of `scan_directory`."""
    scene = load_scene(scan_directory)

    def create_job(directory, views=None, **options):
        views = views or [create_completed_view(frame_id) for frame_id in range(3)]
        return export_views(
            [(view, ViewMetadata()) for view in views], len(views), directory, scene, ExportOptions(**options)
        )

    return create_job
