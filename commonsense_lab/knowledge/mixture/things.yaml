# Everyday facts that the public sets lack, for training a judge. All of them are model-written.
# An underscore joins the words of a name. A name gets "a" or "an", unless it opens with "the" or with a minus.

# Within a family, a thing has the values under which it stands, and none of the others. A slash joins two wordings.
families:
  - is hot / feels hot: -fire -lava -steam the_sun flame -boiling_water furnace bonfire -molten_metal sauna volcano -fresh_tea burning_candle lit_stove -magma campfire -frying_oil -summer
    is cold / feels cold: -ice -snow -frost glacier iceberg icicle freezer -ice_cream -sleet -hail snowball the_Arctic blizzard ice_cube fridge snowman -sorbet -winter
  - is a liquid / is liquid: -water -milk -juice -oil -blood -vinegar -wine -beer -petrol -ink -tea -coffee -lemonade -rain -syrup -shampoo -broth -mercury -whisky -sweat
    is a solid / is solid: -wood -iron -ice -granite -steel -concrete -marble -copper -chalk -coal -gold -bone -brick -glass -salt -sugar -plastic -stone -diamond -silver
    is a gas: -oxygen -helium -nitrogen -hydrogen -steam -air -carbon_dioxide -methane -neon -argon -ozone -propane
  - is wet / feels wet: -water -rain the_sea -mud puddle swamp river lake -dew -sweat waterfall -soup the_ocean tear -slush -saliva
    is dry / feels dry: -dust desert -flour -chalk -hay -sawdust cracker -ash -straw -talcum_powder -sandpaper -toast -gunpowder -desert_sand -cardboard -charcoal
  - is hard / feels hard: -steel diamond rock -granite brick -concrete -iron hammer anvil pebble -marble tooth bone nail coin helmet -flint tile
    is soft / feels soft: pillow -cotton -wool -velvet -fur feather sponge marshmallow cushion blanket -silk -moss -foam kitten -dough -fleece quilt -pudding
  - is sweet / tastes sweet: -sugar -honey -candy -jam -syrup -cake -caramel -ice_cream cookie -fudge mango lollipop -custard marshmallow -nectar -icing
    is sour / tastes sour: lemon lime -vinegar -lemon_juice -sauerkraut -rhubarb -spoiled_milk -citric_acid
    is salty / tastes salty: -salt -seawater -bacon -soy_sauce anchovy pretzel -ham -brine -salami -feta
  - is sharp: knife needle razor sword thorn scalpel axe dagger pin spear fang -broken_glass arrow chisel
    is blunt / is rounded: spoon ball balloon pillow egg orange doorknob pebble bubble marble ladle mitten
  - is round / is shaped like a circle: ball wheel coin the_moon ring plate orange globe marble hoop pea tyre bubble pancake
    is square / has corners: chessboard cube box brick book door envelope crate postcard picture_frame banknote playing_card
  - is loud / makes a loud noise: -thunder siren explosion jackhammer jet_engine chainsaw gunshot drum trumpet alarm firework scream
    is quiet / is nearly silent: whisper library snowflake snail butterfly feather candle shadow moth worm cloud goldfish
  - is fast / moves fast: cheetah rocket jet bullet racing_car falcon -lightning express_train greyhound hare gazelle speedboat
    is slow / moves slowly: snail tortoise sloth slug glacier worm caterpillar starfish koala steamroller barge clam
  - is safe to eat / is edible / is food: -bread -rice -cheese apple carrot -pasta banana potato -yogurt -lettuce sandwich -soup pear -pizza -cereal omelette -spinach peach biscuit -porridge -broccoli -salad
    is unsafe to eat / is inedible: -soap -glass battery brick -bleach -gravel shoe -paint -plastic coin -cement sock nail -rat_poison -glue tyre -asbestos magnet -detergent key -lead candle
  - is safe to drink / is a drink: -water -milk -tea -orange_juice -lemonade -coffee -cocoa -apple_juice -soda smoothie milkshake -cider
    is poisonous / is dangerous to drink: -bleach -petrol -antifreeze -ammonia -paint_thinner -mercury -cyanide -diesel -drain_cleaner -pesticide -turpentine -battery_acid
  - is alive / is a living thing / grows: dog tree person rose fish mushroom ant horse baby oak cat fern bird spider cactus frog whale tulip
    is lifeless / is a nonliving object: rock chair car spoon robot table doll brick phone statue lamp bottle pencil bicycle coin shoe clock bridge
  - floats on water / floats: cork -wood -ice leaf boat beach_ball feather raft -oil duck buoy twig canoe life_jacket
    sinks in water / sinks: stone anchor coin brick -iron key hammer nail -lead -sand rock -gold anvil marble
  - can burn / burns easily: -paper -wood -petrol -coal -straw -cardboard -hay match -cotton -alcohol newspaper -charcoal
    is fireproof: -water -stone -sand -glass -concrete -brick -steel -granite -clay -ice -gravel -porcelain
  - is transparent / lets light through: -glass -water window -air lens windscreen -cling_film -clear_ice test_tube bubble
    is opaque / blocks light: -wood brick wall -steel -cardboard rock -mud book -coal roof
  - breaks easily / is fragile: egg -glass vase light_bulb mirror teacup wine_glass bubble icicle -porcelain cobweb
    is hard to break / is sturdy: anvil hammer tyre -steel boulder crowbar anchor bowling_ball chain safe girder
  - is a metal: -iron -gold -silver -copper -aluminium -tin -lead -zinc -nickel -platinum -steel -bronze -titanium
    is a fabric: -silk -denim -linen -velvet -satin -tweed -flannel -corduroy -canvas -lace
    is a planet: -Mars -Venus -Jupiter -Saturn -Neptune the_Earth -Uranus
    is a sport: -tennis -football -golf -hockey -rugby -baseball -boxing -swimming -volleyball -skiing
    is a language: -French -Spanish -German -Japanese -Arabic -Latin -Italian -Russian
    is a colour: -red -blue -green -yellow -purple -pink -brown
    is a feeling / is an emotion: -anger -joy -fear -sadness -jealousy -pride -shame -love
    is a building: house church school hospital castle hotel barn skyscraper museum factory temple cottage palace library
    is a person: doctor teacher farmer nurse pilot baker lawyer soldier dentist chef plumber singer aunt waiter
    is a part of the body: arm leg nose elbow knee ear thumb ankle shoulder lung liver chin
    is a body of water: lake river pond sea lagoon stream ocean bay
    is a season: -summer -winter -autumn -spring
    is a country: -France -Japan -Brazil -Canada -Egypt -India -Spain -Kenya
    is a city: -Paris -London -Tokyo -Rome -Berlin -Cairo -Chicago -Madrid
  - has two legs: person chicken duck ostrich penguin pigeon child eagle goose sparrow woman flamingo
    has four legs: dog cat horse cow pig sheep elephant table lion goat deer rabbit camel frog
    has six legs: ant bee beetle fly butterfly wasp grasshopper mosquito moth cockroach
    has eight legs: spider tarantula scorpion tick mite
  - has two wheels: bicycle motorbike scooter moped tandem
    has three wheels: tricycle rickshaw
    has four wheels: car van taxi skateboard jeep wagon limousine
    has wings: aeroplane glider jet bird bat
  - has three sides / has three corners: triangle
    has four sides / has four corners: square rectangle rhombus
    has five sides / has five corners: pentagon
    has six sides / has six corners: hexagon
    has eight sides / has eight corners: octagon
  - can fly: eagle sparrow bee butterfly aeroplane helicopter pigeon bat owl crow dragonfly hawk seagull wasp parrot moth
    can gallop: horse zebra pony donkey giraffe antelope mule
    can breathe under water: shark salmon trout tuna goldfish cod eel octopus lobster herring
    can read / can write / can talk: teacher student doctor lawyer librarian journalist person author clerk professor
  - barks: dog puppy poodle terrier beagle
    meows / purrs: cat kitten
    moos: cow calf
    quacks: duck duckling
    roars: lion tiger
    buzzes: bee fly wasp mosquito
    neighs: horse pony
    bleats: sheep goat lamb
    ticks: clock watch
    croaks: frog toad
  - lays eggs: hen duck turtle frog goose snake crocodile salmon ostrich butterfly robin penguin
    gives birth to live young / feeds its young with milk: cow dog cat horse whale pig elephant goat dolphin rabbit lion mouse
  - lives in the sea / lives in water: whale shark dolphin octopus tuna jellyfish squid cod oyster starfish herring lobster
    lives on land: cow camel lion horse giraffe rabbit squirrel sheep wolf chicken zebra monkey
  - eats meat / hunts other animals: lion wolf tiger shark eagle crocodile owl leopard hawk hyena
    eats grass / eats only plants: cow sheep horse rabbit goat zebra deer bison donkey antelope
  - is used for cutting: knife saw axe scalpel razor cleaver
    is used for writing: pen pencil -chalk -ink keyboard notebook
    is used for sleeping: bed pillow hammock mattress cot sleeping_bag
    is used for cleaning: -soap mop broom sponge -detergent vacuum_cleaner
    is used for cooking: oven pan stove pot grill wok
    is used for travelling: car train bus ship aeroplane bicycle
    is used for telling the time: clock watch sundial
    is used for making music: piano guitar violin flute drum trumpet
    gives light: lamp candle torch lantern the_sun light_bulb
    is used for digging: shovel spade trowel pickaxe
  - is worn on the head: hat cap helmet crown bonnet beret turban wig
    is worn on the foot: shoe sock boot sandal slipper sneaker
    is worn on the hand: glove mitten ring gauntlet
    is worn around the neck: scarf necklace tie collar
  - is made from milk: -cheese -butter -yogurt -cream -custard -ice_cream
    is made from flour: -bread -pasta pancake biscuit -pastry bagel
    is made from wood / comes from trees: -paper -cardboard -plywood -timber -sawdust -charcoal
    is made from fruit: -wine -jam -cider -marmalade -orange_juice raisin
    comes from an animal's body: -leather -wool -beef -bacon -ivory -pork
  - treats sick people: doctor nurse surgeon paramedic
    teaches students: teacher professor tutor lecturer
    cooks food: chef cook baker caterer
    flies planes: pilot aviator
    grows crops: farmer gardener
    puts out fires: firefighter fireman
    repairs cars: mechanic
    cuts hair: barber hairdresser
  - is bright / shines: the_sun star lamp -lightning flame spotlight -daylight headlight
    is dark: -night cave shadow -midnight tunnel cellar the_deep_sea -soot

# CoDa's names that give no English sentence with "a": mass nouns, and plurals that it cut down to a singular.
not_from_coda: >-
  auto_part baked_good binocular blood cut_board drink_straw guacamole headphone hippopotamuse human_hair ivory jade jean
  lavender leave mangoe mayonnaise popcorn radishe rhinocero scissor sky smoke soil steel sunglass

colours:
  red: -blood ruby strawberry fire_engine poppy -ketchup cranberry stop_sign ripe_tomato raspberry cherry ladybird -rust radish pomegranate -paprika cardinal -raw_beef -lava -tomato_sauce -chili_powder garnet redcurrant lobster_shell postbox -red_wine -tomato_juice -salsa rosehip holly_berry fire_extinguisher -pepperoni brake_light -strawberry_jam -sunburnt_skin brick -Mars -cayenne_pepper
  orange: carrot pumpkin tangerine apricot basketball goldfish traffic_cone -marmalade clementine papaya marigold -carrot_juice mandarin persimmon life_jacket clownfish cantaloupe -orange_juice -pumpkin_soup sweet_potato kumquat monarch_butterfly nectarine tiger -cheddar orangutan -amber
  yellow: banana lemon daffodil canary -butter -mustard egg_yolk sunflower -corn buttercup -custard dandelion chick -sulphur school_bus -straw -margarine rubber_duck -pollen -gold -turmeric -honey primrose -lemonade -scrambled_egg omelette duckling -sweetcorn pineapple -polenta -lemon_curd -banana_peel -beeswax -hay smiley_face tennis_ball -cheese -urine the_sun
  green: -grass -spinach emerald cucumber -broccoli lime -moss pea -lettuce -parsley fern cactus -celery -basil -ivy frog -clover -jade -mint -kale -seaweed lawn grasshopper -pesto shamrock leaf avocado -asparagus -cabbage courgette zucchini -algae -watercress pine_tree gherkin pickle artichoke -guacamole -wasabi -coriander meadow hedge -chlorophyll iguana crocodile -bamboo leek kiwi_fruit
  blue: the_sky the_sea sapphire blueberry -denim the_ocean bluebell cornflower bluebird -cobalt -lapis_lazuli forget-me-not swimming_pool lagoon -Neptune blue_jay -turquoise -indigo glacier_lake clear_sky
  purple: -lavender amethyst aubergine plum violet lilac eggplant -heather -grape_juice bruise iris -wisteria beetroot blackcurrant orchid crocus thistle -red_cabbage fig
  pink: flamingo pig -ham -bubble_gum tongue -candyfloss piglet -cherry_blossom cooked_shrimp -salmon_flesh -strawberry_milk earthworm -cotton_candy -rosé_wine -raw_salmon peony
  brown: -chocolate -coffee -mud -soil -cinnamon -cocoa -bark walnut -toast acorn -gravy -cardboard beaver chestnut -toffee -caramel pretzel -wood -leather camel hazelnut -tea cork grizzly_bear deer moose coconut almond -peanut_butter tree_trunk -dirt -cola brownie pine_cone violin -maple_syrup sparrow -beef_stew -nutmeg -manure -whisky kangaroo potato
  black: -coal -tar crow raven -soot -charcoal tyre -ink -liquorice panther -asphalt -ebony the_night_sky -crude_oil pupil blackbird -obsidian -caviar -black_pepper blackberry bat gorilla tuxedo -gunpowder -mascara -tarmac shadow -onyx top_hat vinyl_record -outer_space -soy_sauce
  gray: elephant -concrete -ash -steel -cement rhinoceros dolphin -granite -lead -slate koala -smoke donkey -fog storm_cloud -graphite -gravel hippo pigeon wolf mouse shark seal boulder -dust -pewter -aluminium pavement -iron rat -flint
  white: -snow -milk -salt -sugar -flour -chalk -cotton swan polar_bear -rice -cream pearl tooth -ivory cauliflower -yogurt dove -paper snowman -mayonnaise bone -frost golf_ball wedding_dress -tofu -garlic sheep snowflake igloo marshmallow -shaving_foam -whipped_cream -baking_soda lab_coat -milk_powder egg_white daisy -coconut_milk -mozzarella -porcelain aspirin skeleton -toilet_paper seagull cloud

# Each line is a rung, from the least to the greatest. Only things that are at least two rungs apart are compared.
ladders:
  weight:
    - ant mosquito flea snowflake hair grain_of_rice fly sesame_seed eyelash
    - feather bee paperclip pea stamp leaf pin butterfly raisin petal toothpick
    - coin grape pencil key button ring cherry strawberry pen peanut sparrow letter eraser acorn
    - egg apple spoon mouse phone lemon sock banana fork potato wallet hamster orange tennis_ball carrot toothbrush
    - book hammer laptop shoe kettle pineapple pigeon bottle plate football rat pillow loaf coconut squirrel teapot
    - cat brick chair watermelon pumpkin goose bowling_ball baby rabbit toaster turkey guitar backpack chicken
    - dog bicycle suitcase microwave child desk television goat wolf anvil mattress armchair
    - man woman sofa fridge pig lion washing_machine motorbike gorilla wardrobe tiger bathtub
    - horse cow piano bull camel moose bear giraffe buffalo
    - car elephant van tractor rhinoceros hippo helicopter ambulance
    - bus truck whale bulldozer tram locomotive airliner house tank
    - ship skyscraper bridge castle submarine cathedral oil_tanker pyramid
    - mountain island glacier the_moon planet volcano
  size:
    - atom germ molecule cell virus
    - ant flea seed grain_of_sand mosquito crumb
    - pea bee button coin grape ring peanut marble fingernail
    - egg mouse apple key spoon cup lemon phone sparrow frog tennis_ball thumb
    - book shoe cat football kettle rabbit hat laptop chicken plate melon
    - dog chair suitcase child guitar sheep television barrel
    - man door bed fridge sofa bicycle lion piano table
    - car horse cow elephant giraffe van camel tent
    - bus house whale truck barn oak aeroplane
    - stadium ship castle skyscraper airport park
    - mountain city lake forest island
    - country ocean continent desert
    - the_Earth the_sun planet galaxy star
  speed:
    - snail slug worm glacier starfish
    - tortoise sloth ant caterpillar toddler
    - pedestrian chicken pig canoe mouse
    - bicycle dog horse rabbit deer tractor
    - car cheetah motorbike falcon truck
    - express_train helicopter racing_car arrow
    - jet bullet rocket missile
    - -light -lightning
  heat:
    - -liquid_nitrogen -dry_ice -Antarctica
    - -ice -snow freezer glacier -ice_cream icicle
    - fridge cellar -rain -tap_water
    - bath -blood desert summer_day
    - -boiling_water sauna -steam -fresh_coffee
    - oven -fire flame grill
    - -lava furnace -molten_iron
    - the_sun -lightning star
