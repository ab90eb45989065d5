"""Makes a suite from the user's copy of NESTFUL. None of its code is ever run."""

from asynctool_env.suites.nestful.importer import Imported, import_nestful

__all__ = ["Imported", "import_nestful"]
