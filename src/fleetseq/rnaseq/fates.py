"""What can become of a read. Each read has exactly one fate."""

FATES = (
    "short_tag_read",
    "unknown_barcode",
    "ambiguous_barcode",
    "bad_umi",
    "too_short",
    "poly_a",
    "unmapped",
    "repetitive",
    "antisense",
    "decoy",
    "no_feature",
    "ambiguous",
    "assigned",
    "assigned_clipped",
)
WITHOUT_WELL = FATES[:3]
COUNTED = ("assigned", "assigned_clipped")
MAPPED = ("repetitive", "antisense", "decoy", "no_feature", "ambiguous", "poly_a", *COUNTED)
