"""DuckDB: schema, migrations, queries and the published snapshot."""
