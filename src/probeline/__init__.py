"""Is a property encoded in a language model, and does the model use it?"""
