import os
import subprocess
import sys


def test_coremltools_without_native_extensions_is_refused_before_export(tmp_path):
    (tmp_path / "coremltools").mkdir()
    (tmp_path / "coremltools" / "__init__.py").touch()
    result = subprocess.run(
        [sys.executable, "-m", "unglass", "export", "--out", tmp_path / "bundle"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    (line,) = result.stderr.splitlines()
    assert "coremltools is installed without its native extension libmilstoragepython" in line
    assert result.returncode == 2
    assert not (tmp_path / "bundle").exists()
