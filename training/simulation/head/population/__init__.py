"""Random heads, belts and lesions. Metres; the nose is +y, the patient's left -x, and up +z."""
