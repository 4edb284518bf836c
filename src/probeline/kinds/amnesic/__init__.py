"""Does the model use a property?"""
