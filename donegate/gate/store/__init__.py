"""The store: SQLite or PostgreSQL for the record, a folder or a bucket for evidence."""
