"""The colours of every figure."""

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
PALE = (
    "#DCEAF5",
    "#FBE7D8",
    "#D9F0E6",
    "#F5E1EC",
    "#FBF0CF",
    "#E4E0F3",
)  # for regions
