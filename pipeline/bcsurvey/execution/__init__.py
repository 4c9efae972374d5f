"""Planning batches and running them. Nothing else imports Dask."""
