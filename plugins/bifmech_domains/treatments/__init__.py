"""What both tumour domains share: the dose model, the usual regimens, and the dosing calendar."""
