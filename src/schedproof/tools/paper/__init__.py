"""LaTeX fragments from results, and whether those on disk are stale. See docs/guide/paper.md."""
