"""The sentences and tables of the report that `bmacollin analyse` writes."""
