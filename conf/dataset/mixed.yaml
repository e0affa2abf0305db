# The training directories of all three genres, and photos of plants and scenery.
paintings:
  landscape: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/landscape/trainA", genre: landscape, weight: 1.0}
  flower: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/flower/trainA", genre: flower, weight: 2.0}
  bird: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/bird/trainA", genre: bird, weight: 2.6}
photos:
  landscape: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/landscape/trainB", genre: landscape, weight: 1.5}
  flower: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/flower/trainB", genre: flower, weight: 1.5}
  bird: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/bird/trainB", genre: bird, weight: 0.8}
  plants: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/plants", genre: flower, weight: 0.8}
  scenery: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/scenery", genre: landscape, weight: 3.0}
test_share: 0.0
