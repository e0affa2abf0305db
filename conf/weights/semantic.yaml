# @package loss
alpha_g: 0.0
alpha_f: 0.0
beta: 0.0
gamma: 0.0
structure: 0.0
colour: 0.0
terms:
  painting_content:
    _target_: painting2photo.losses.semantic_content.SemanticContentLoss
    weight: 1.0
    directions: [to_photo]
    shape_layer: ${loss.structure_layer}
    token_layer: block11
    mark_layer: block8  # null: inscriptions and seals count as content
    mark_channels: 384
    shapes: 0.4
    tokens: 0.4
    layout: 30.0
    layout_margin: 0.035
    pigments: 2.0
  photo_content:
    _target_: painting2photo.losses.semantic_content.SemanticContentLoss
    weight: 1.0
    directions: [to_painting]
    shape_layer: ${loss.structure_layer}
    token_layer: ${..painting_content.token_layer}
    shapes: 0.4
    tokens: 0.4
    layout: 30.0
    layout_margin: 0.035
    pigments: 1.0
  back_translation:
    _target_: painting2photo.losses.back_translation.BackTranslationLoss
    weight: 1.0
    directions: [to_painting]
    layers: ["${loss.content_layer}", "${loss.structure_layer}"]
    pixels: 1.0
    features: 2.0
    adversarial: 0.5
    gradient_fraction: 0.2
