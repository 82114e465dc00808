"""Spreads the reading of pages over Dask workers. See docs/cluster.md."""
