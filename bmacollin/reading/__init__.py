"""Read a table as people save it: the clean result, or an error that names the cause."""
