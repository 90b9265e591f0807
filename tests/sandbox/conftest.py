from tests.support.sandbox import box  # noqa: F401
