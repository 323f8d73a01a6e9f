"""The database: one schema and one set of statements for SQLite and PostgreSQL. Private to the package."""
