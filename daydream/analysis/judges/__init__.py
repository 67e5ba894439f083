"""How far can a judge be trusted?"""
