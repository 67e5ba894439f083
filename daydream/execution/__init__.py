"""The part that starts programs or calls services. It writes files and leaves calculation to others."""
