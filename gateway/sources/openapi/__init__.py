"""HTTP APIs, from their OpenAPI or Swagger documents.

`document` compiles and `http` calls; neither imports the other. This package reads documents and caches
them, and imports no other kind of source.
"""
