import subprocess
import sys

IMPORT_ALL = """
import importlib, pkgutil, sys, spectrawatch
for module in pkgutil.walk_packages(spectrawatch.__path__, "spectrawatch."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
print(*{name.partition(".")[0] for name in sys.modules})
"""
HEAVY = {"spectrawatch_trainer", "sklearn", "scipy", "pandas", "matplotlib", "onnx"}


def test_no_module_of_the_monitor_imports_the_trainer_or_its_libraries():
    done = subprocess.run([sys.executable, "-c", IMPORT_ALL], capture_output=True, text=True, check=True)
    assert {"onnxruntime", "paho"} <= set(done.stdout.split())
    assert not HEAVY & set(done.stdout.split())
