"""One recipe for each default bundle: data, model, fit, export."""
