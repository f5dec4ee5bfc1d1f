"""The method `auto`: large loci on a background that may be additive or not."""
