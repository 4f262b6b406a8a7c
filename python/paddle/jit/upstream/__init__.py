"""The programs that PaddlePaddle itself saves. docs/saved-models.md describes how they load.

`pir` and `program_desc` read the two formats as one `graph.Graph`. `translate` runs that under a
capture, with the rules that the `ops_*` modules put in `table`.
"""
