"""Would a result hold again?"""
