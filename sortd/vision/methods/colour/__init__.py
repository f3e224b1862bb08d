"""The parquet paper's methods."""
