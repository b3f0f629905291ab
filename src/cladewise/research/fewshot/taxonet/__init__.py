"""TaxoNet (Kelling, "Few-Shot Visual Recognition for Biodiversity Monitoring")."""
