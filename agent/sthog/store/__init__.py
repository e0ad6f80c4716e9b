"""All SQL: the schema and its migrations, expiry, erasure and queries."""
