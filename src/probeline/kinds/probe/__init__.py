"""Is a property encoded?"""
