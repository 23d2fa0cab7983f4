"""The little state that outlives a request: kept results, uploads, spent approvals, rate counts."""
