"""The station's web app and JSON API. `app.create_app` makes it."""
