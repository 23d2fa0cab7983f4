"""HTTP APIs, from their OpenAPI or Swagger documents."""
