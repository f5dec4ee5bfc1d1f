"""A saved model, aligning candidates to it, and the ranked list."""

from pathlib import Path

__all__ = ["describe_model"]


def describe_model(path: str | Path) -> str | None:
    """Describe the model at `path`, or return None if there is none."""
    from .folder import is_model

    if not is_model(Path(path)):
        return None
    from .model import load_model

    return load_model(path).describe()
