"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called now and then with the share of the work that is done."""
