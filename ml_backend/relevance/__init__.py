"""Which tiles hold change that matters, learned from an analyst's verdicts on others.

The method is that of "Predicting Relevant Change in High Resolution Satellite Imagery".
"""
