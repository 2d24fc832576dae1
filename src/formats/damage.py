"""One line in place of whatever a parser raises on a file that it cannot make sense of."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import MindGCNError


@contextmanager
def reading(source: object, kind: str) -> Iterator[None]:
    try:
        yield
    except MindGCNError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise MindGCNError(
            f"Cannot read {error.filename or source}: {error.strerror or error}. Check the path and who may read it."
        ) from error
    except MemoryError as error:
        raise MindGCNError(f"{source} needs more memory than there is. Check the file, or free some.") from error
    except Exception as error:  # parsers document no list, and raise nearly every kind on damaged input
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).strip() or type(error).__name__
        raise MindGCNError(
            f"Cannot read {source} as {kind}: {cause.splitlines()[0][:200].rstrip('.')}. Copy or export it again."
        ) from error
