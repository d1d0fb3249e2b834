"""The composition methods, as estimators on arrays.

>>> from cce.compounds.methods import Ridge
>>> predicted = Ridge(alpha=1.0).fit(u, v, w).predict(new_u, new_v)

Each is imported when it is first named, since some need SciPy or torch.
"""

from typing import Any

from cce.compounds.methods.registry import METHODS

__all__ = [entry.class_name for entry in METHODS.values()]


def __getattr__(name: str) -> Any:
    for entry in METHODS.values():
        if entry.class_name == name:
            return entry.estimator()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
