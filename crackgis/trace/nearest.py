"""Finding the points that lie near others."""

from typing import Any

from scipy.spatial import KDTree

from crackgis.trace.polylines import Floats


def search_tree(xy: Floats) -> Any:
    """Quick to build, for it is searched only once or twice."""
    return KDTree(xy, balanced_tree=False, compact_nodes=False)
