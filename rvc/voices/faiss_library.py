"""Importing faiss so that it can share a process with torch."""

import os
import sys
from typing import Any


def import_faiss() -> Any:
    """Call it in each thread that uses faiss: OpenMP keeps its limit per thread."""
    if sys.platform != "linux":
        # Each wheel brings an OpenMP of its own, and the second to start would abort the process.
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
    import faiss

    if sys.platform == "darwin":  # There the two also crash when both start threads.
        faiss.omp_set_num_threads(1)
    return faiss
