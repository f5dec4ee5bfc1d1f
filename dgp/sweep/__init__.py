"""The sweep file, its graph, its tasks and the runner."""
