import os
import sys

import pytest

from core.errors import InputError
from viewer.platform import system


@pytest.mark.skipif(sys.platform != "linux", reason="checks Linux libraries")
def test_prepare_display_names_the_package_of_a_missing_library(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"QT_QPA_PLATFORM": "xcb"})
    monkeypatch.setitem(system.PACKAGES_BY_LIBRARY, "libabsent.so.0", "libabsent0")
    with pytest.raises(InputError, match=r"needs libabsent\.so\.0.*apt install libabsent0"):
        system.prepare_display()
