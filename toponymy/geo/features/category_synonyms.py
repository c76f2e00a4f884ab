"""The terms, codes and tags that data sources use for each of `categories.CATEGORIES`.

In each `*_BY_CATEGORY` table, a value is a whitespace-separated list of synonyms, and a synonym
occurs only once.
"""

# GNIS feature classes, Geofabrik and OpenStreetMap values, and common English terms.
WORDS_BY_CATEGORY = {
    "country": "nation",
    "state": "province canton region territory",
    "county": "district department",
    "township": "civil municipality commune county_subdivision civil_parish",
    "city": "national_capital capital",
    "town": "borough",
    "village": "hamlet",
    "populated place": "settlement census cdp census_designated_place community",
    "neighbourhood": "neighborhood suburb quarter",
    "locality": "locale area crossing isolated_dwelling farm ranch",
    "river": "stream creek brook riverbank waterway watercourse tidal_channel",
    "canal": "ditch drain aqueduct",
    "lake": "water pond lagoon oxbow",
    "bay": "sea gulf inlet cove strait sound fjord channel gut",
    "spring": "hot_spring geyser",
    "waterfall": "falls rapids",
    "wetland": "swamp marsh bog",
    "mountain": "summit peak hill volcano range mountain_range butte pillar",
    "ridge": "arete",
    "pass": "gap saddle",
    "valley": "canyon gorge arroyo hollow basin",
    "island": "islet archipelago",
    "cape": "peninsula headland isthmus",
    "forest": "woods wood national_forest",
    "park": "reserve nature_reserve national_park protected_area garden recreation_ground",
    "landform": """arch bar beach bench bend cave cave_entrance cliff crater flat lava plain
        plateau slope desert""",
    "road": """street highway avenue motorway trunk primary secondary tertiary unclassified
        living_street pedestrian""",
    "trail": "path footway cycleway bridleway steps",
    "railway": "railroad rail light_rail narrow_gauge subway tram funicular monorail",
    "bridge": "viaduct",
    "station": """halt stop bus_stop bus_station tram_stop railway_halt platform stop_position
        train_station""",
    "airport": "aerodrome airfield airstrip seaplane_base",
    "heliport": "helipad",
    "harbour": "harbor port marina ferry_terminal",
    "dam": "weir levee",
    "mine": "quarry mineshaft oilfield",
    "school": "kindergarten",
    "college": "university",
    "hospital": "clinic",
    "church": "place_of_worship chapel cathedral mosque synagogue temple monastery",
    "cemetery": "grave_yard graveyard",
    "business": """shop store hotel motel hostel guest_house guesthouse restaurant cafe pub
        fast_food bank pharmacy fuel supermarket convenience bakery mall cinema car_dealership
        hairdresser clothes camp_site retail commercial industrial""",
    "building": """tower castle museum library theatre townhall town_hall fire_station police
        courthouse community_centre stadium sports_centre alpine_hut lighthouse power_station
        police_station""",
    "other": "military well unknown",
}

# The OBJEKTART values of swissNAMES3D, with umlauts written as in its files.
SWISSNAMES_TYPES_BY_CATEGORY = {
    "populated place": "ort",
    "neighbourhood": "ortsteil quartier quartierteil",
    "locality": """flurname_swisstopo lokalname_swisstopo gebiet landschaftsname grossregion
        historisches_areal""",
    "river": "fliessgewaesser",
    "lake": "see seeteil",
    "reservoir": "stausee",
    "spring": "quelle",
    "waterfall": "wasserfall",
    "mountain": "alpiner_gipfel hauptgipfel gipfel haupthuegel huegel huegelzug massiv felskopf",
    "ridge": "grat",
    "pass": "strassenpass",
    "valley": "haupttal tal graben",
    "island": "seeinsel",
    "glacier": "gletscher",
    "park": "oeffentliches_parkareal zooareal freizeitanlagenareal golfplatzareal",
    "landform": "grotte_hoehle felsblock erratischer_block",
    "road": "strasse ausfahrt ein_und_ausfahrt verzweigung",
    "railway": """normalspur schmalspur schmalspur_mit_normalspur kleinbahn gleisareal luftseilbahn
        gondelbahn sesselbahn skilift transportseil""",
    "bridge": "bruecke",
    "station": "haltestelle_bahn haltestelle_bus uebrige_bahnen verladestation",
    "airport": "flughafenareal flugplatzareal flugfeldareal",
    "harbour": "haltestelle_schiff",
    "dam": "staumauer staudamm wehr",
    "mine": "abbauareal",
    "school": "schul_und_hochschulareal",
    "hospital": "spitalareal",
    "church": "sakrales_gebaeude kapelle klosterareal",
    "cemetery": "friedhof",
    "business": "campingplatzareal standplatzareal messeareal",
    "building": """gebaeude gebaeude_einzelhaus offenes_gebaeude turm zollamt_24h_24h
        zollamt_24h_eingeschraenkt zollamt_eingeschraenkt kraftwerkareal sportplatzareal
        schwimmbadareal pferderennbahnareal abwasserreinigungsareal kehrichtverbrennungsareal
        massnahmenvollzugsanstaltsareal""",
    "other": """aussichtspunkt bildstock brunnen denkmal landesgrenzstein autofaehre
        personenfaehre_mit_seil personenfaehre_ohne_seil bobbahn rodelbahn skisprungschanze
        deponieareal oeffentliches_parkplatzareal privates_fahrareal rastplatzareal
        truppenuebungsplatz""",
}

# A key without a value is the default for that key's unlisted values.
OSM_TAGS_BY_CATEGORY = {
    "populated place": "landuse=residential",
    "neighbourhood": "place=borough place=city_block",
    "locality": "place place=region",
    "river": "waterway",
    "lake": "water",
    "reservoir": "water=basin landuse=basin",
    "pass": "mountain_pass",
    "park": "protected",
    "landform": "natural",
    "road": "highway route=road place=square",
    "trail": """highway=path highway=footway highway=cycleway highway=bridleway highway=steps
        highway=via_ferrata route=hiking route=foot route=bicycle route=mtb route=horse""",
    "railway": "railway route=railway route=tracks",
    "station": "highway=bus_stop highway=platform public_transport",
    "airport": "aeroway=aerodrome",
    "church": "religion",
    "business": "shop office craft amenity=bar pois=bar",
    "building": "building",
    "other": """natural=tree route=tram route=subway route=light_rail highway=motorway_junction
        waterway=lock_gate waterway=dock railway=owner_change railway=level_crossing""",
}

# The OpenStreetMap key under which to classify the values in each Geofabrik layer.
OSM_KEY_BY_GEOFABRIK_LAYER = {
    "roads": "highway",
    "railways": "railway",
    "waterways": "waterway",
    "water": "water",
    "natural": "natural",
    "places": "place",
    "landuse": "landuse",
    "buildings": "building",
    "pofw": "religion",
    "pois": "pois",
    "protected": "protected",
}

# A single letter is a feature class, and is the default for that class's unlisted codes.
GEONAMES_CODES_BY_CATEGORY = {
    "country": "PCL PCLI PCLD PCLF PCLS PCLIX PCLH",
    "state": "ADM1 ADM1H TERR",
    "county": "ADM2 ADM2H",
    "township": "A ADM3 ADM3H ADM4 ADM4H ADM5 ADMD",
    "city": "PPLC PPLA",
    "town": "PPLA2",
    "populated place": "P PPL PPLA3 PPLA4 PPLL PPLF PPLQ PPLH",
    "neighbourhood": "PPLX",
    "locality": "L LCTY FRM FRMS RNCH EST",
    "river": "STM STMI STMS STMC STMX STMB STMD STMA STMH STMM STMQ WAD",
    "canal": "CNL CNLA CNLD CNLI CNLN CNLQ CNLX DTCH DTCHD DTCHI AQC",
    "lake": "LK LKS LKI LKN LKO LKC LKX PND PNDS PNDI POOL POOLI LGN",
    "reservoir": "RSV RSVI RSVT",
    "bay": "BAY BAYS COVE GULF INLT FJD SD STRT SEA CHN BGHT ESTY",
    "spring": "SPNG SPNT SPNS GYSR",
    "waterfall": "FLLS FLLSX RPDS",
    "wetland": "SWMP MRSH MRSHN BOG WTLD MOOR",
    "mountain": "MT MTS PK PKS HLL HLLS VLC BUTE MESA",
    "ridge": "RDGE SPUR",
    "pass": "PASS GAP SDL",
    "valley": "VAL VALS VALG CNYN GRGE RVN",
    "island": "ISL ISLS ISLET ATOL",
    "cape": "CAPE PT PEN HDLD PROM",
    "glacier": "GLCR",
    "forest": "FRST GROVE RESF",
    "park": "PRK RESN RESW RES GDN",
    "landform": "T U CAVE",
    "road": "RD ST SQR",
    "trail": "TRL",
    "railway": "RR RRQ",
    "bridge": "BDG BDGQ",
    "tunnel": "TNL TNLRR TNLRD TNLS",
    "station": "RSTN RSTP RSTNQ RSTPQ BUSTN BUSTP MTRO",
    "airport": "AIRP AIRF AIRB AIRQ AIRS",
    "heliport": "AIRH",
    "harbour": "HBR PRT MAR",
    "dam": "DAM DAMQ WEIR LEV",
    "mine": "MN MNQ MNQR MNC MNAU MNFE MNCU",
    "post office": "PO PP",
    "school": "SCH SCHA SCHT SCHM SCHN",
    "college": "UNIV SCHC",
    "hospital": "HSP HSPC HSPD CTRM",
    "church": "CH MSQE TMPL MSTY CVNT SHRN SYG",
    "cemetery": "CMTY GRVE",
    "business": "HTL BANK RET REST MALL RSRT GHSE MFG MKT RHSE",
    "building": "BLDG BLDO HSE HSEC HUT CSTL TOWR MUS LIBR PAL STDM THTR FT LTHSE",
}

# English generic terms at the end of a name, used if the file gives no recognized category.
GENERIC_TERMS_BY_CATEGORY = {
    "county": "county",
    "township": "township",
    "river": "river creek brook run branch fork stream bayou",
    "canal": "canal ditch",
    "lake": "lake pond",
    "reservoir": "reservoir",
    "bay": "bay",
    "mountain": "mountain mountains peak",
    "ridge": "ridge",
    "valley": "valley canyon hollow",
    "island": "island",
    "glacier": "glacier",
    "forest": "forest",
    "park": "park",
    "road": "road street avenue lane drive boulevard highway rd st ave",
    "trail": "trail",
    "railway": "railway railroad",
    "bridge": "bridge",
    "tunnel": "tunnel",
    "station": "station",
    "airport": "airport",
    "heliport": "heliport",
    "dam": "dam",
    "mine": "mine",
    "post office": "post_office",
    "school": "school",
    "college": "college university",
    "hospital": "hospital",
    "church": "church",
    "cemetery": "cemetery",
}
