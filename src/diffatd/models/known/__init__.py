"""What is known of the places before they are measured: features, and maps that guide."""
