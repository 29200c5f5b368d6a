"""What every other folder uses: errors, safe storage, settings, tables, progress and workers."""
