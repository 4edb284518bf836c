"""What a model does, item by item. Each behaviour is `<name>_settings.py` and `<name>.py`."""
