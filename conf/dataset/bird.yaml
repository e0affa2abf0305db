root: ${oc.env:PAINTING2PHOTO_DATA,data}/bird
