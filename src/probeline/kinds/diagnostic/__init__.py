"""How does the model behave on a test?"""
