"""Lists the packages, since five of them live outside the import root."""

from setuptools import find_packages, setup

MAPPED = ("oracles", "audit", "operator_ui", "sandbox", "scenarios")

# A source archive holds no links, so each folder is searched where it really is.
packages = {"donegate", *(f"donegate.{name}" for name in find_packages("donegate"))}
for folder in MAPPED:
    packages |= {f"donegate.{folder}", *(f"donegate.{folder}.{n}" for n in find_packages(folder))}

setup(packages=sorted(packages))
