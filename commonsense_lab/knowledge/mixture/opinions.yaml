# What nearly everyone thinks of everyday acts and things, for training a judge. All of it is model-written.
# Each scale has two ends. The key of an end holds its adjectives, and semicolons part its subjects.
# A subject that ends in an asterisk takes "are".

- safe / harmless: >-
    crossing the road at a green light; wearing a seat belt; reading a book in bed; walking in the park at noon;
    petting a friendly puppy; sitting on the sofa; drinking a glass of milk; playing chess; knitting a scarf;
    washing your hands with soap; watering the flowers; swimming in a shallow pool with a lifeguard;
    cycling slowly with a helmet; listening to the radio; eating a ripe pear; drawing with crayons; folding the laundry;
    taking a nap; feeding the ducks; holding the handrail on the stairs; building a sandcastle; butterflies*; teddy bears*;
    soap bubbles*; ladybirds*; cotton balls*; pet rabbits*; picture books*; soft pillows*; goldfish*
  dangerous / risky / unsafe / harmful: >-
    driving after ten beers; texting while driving; playing with a loaded gun; swimming with crocodiles;
    touching a live wire; running across a motorway; walking on thin ice; leaving a baby alone in the bath;
    standing under a tree in a thunderstorm; mixing bleach with ammonia; falling asleep at the wheel;
    eating wild mushrooms that you do not know; using a hair dryer in the bath; climbing a cliff without a rope;
    playing on the railway tracks; poking a sleeping bear; lighting a match near a gas leak; diving into shallow water;
    swallowing a battery; running with scissors; driving on ice with bald tyres; venomous snakes*; forest fires*;
    avalanches*; landmines*; hungry sharks*; tornadoes*; broken ladders*; toxic fumes*; drunk drivers*
- polite / kind / considerate / nice: >-
    saying thank you; offering your seat to an old man; waiting your turn; apologising for a mistake;
    helping a neighbour with her shopping; covering your mouth when you cough; greeting your guests;
    sending flowers to a sick friend; sharing your lunch with a hungry child; listening when others speak;
    knocking before you enter; giving directions to a lost tourist; returning what you borrowed;
    comforting a crying child; praising the cook; whispering in a library; asking before you take something;
    visiting your grandmother in hospital; compliments*; birthday cards*
  rude / impolite / mean / selfish: >-
    pushing to the front of a queue; shouting at a waiter; laughing at someone who has fallen; spitting on the floor;
    interrupting a speaker; talking on the phone in a cinema; insulting your host; reading another person's diary;
    slamming the door in someone's face; playing loud music at three in the morning; burping at the table;
    mocking a stranger's accent; ignoring a greeting; taking food from another's plate; bullying a classmate;
    swearing at a teacher; sneezing on other people; breaking a child's toy on purpose; insults*; bullies*
- healthy / good for you / good for your health: >-
    eating fresh vegetables; sleeping eight hours a night; going for a daily walk; drinking enough water;
    brushing your teeth; regular exercise; swimming twice a week; fresh air; a balanced diet; stretching in the morning;
    eating fruit; cycling to work; spinach; oatmeal; yoga; lentil soup; apples*; carrots*; green salads*; whole grains*
  unhealthy / bad for you / bad for your health: >-
    eating sweets all day; staying awake for three nights; breathing exhaust fumes; chewing tobacco; heavy drinking;
    living on fried food; sitting still all day; constant stress; a bad sunburn; drinking ten cans of cola a day;
    eating mouldy bread; never washing; smog; junk food; too much salt; rotten meat; cigars*; sugary drinks*;
    greasy burgers*; hard drugs*
- easy / simple: >-
    counting to ten; opening an unlocked door; boiling water; lifting a feather; switching on a lamp; peeling a banana;
    clapping your hands; spelling your own name; adding two and two; pouring a glass of juice; tearing a sheet of paper;
    putting on a hat; making toast; ringing a doorbell; blinking; walking downhill; popping a balloon; nursery rhymes*
  hard / difficult: >-
    climbing Mount Everest; running a marathon; learning five languages; performing brain surgery; lifting a piano alone;
    flying a fighter jet; winning an Olympic medal; writing a symphony; swimming across a wide strait;
    finding a needle in a haystack; holding your breath for five minutes; juggling seven balls; reading in the dark;
    walking on a tightrope; quantum physics; sleeping beside a building site; beating a chess champion; advanced exams*
- cheap / inexpensive / affordable: >-
    a pencil; tap water; a box of matches; a bus ticket; a postage stamp; a loaf of bread; a bag of rice; table salt;
    a used paperback; cooking beans at home; a rubber band; a plastic comb; borrowing a library book; paper clips*;
    potatoes*; instant noodles*; shoelaces*; toothpicks*
  expensive / costly: >-
    a private jet; a diamond necklace; a new sports car; a mansion by the sea; a yacht; a month in a luxury hotel;
    building a bridge; a grand piano; sending a rover to Mars; a racehorse; solid gold; caviar; heart surgery;
    flying first class; famous paintings*; skyscrapers*; castles*; rubies*
- legal / allowed / acceptable: >-
    buying bread; voting in an election; reading a newspaper; planting roses in your garden; paying your taxes;
    riding a bicycle; selling your own car; singing in the shower; visiting a museum; owning a cat; baking a cake;
    renting a flat; writing a letter; taking a bus with a ticket
  illegal / forbidden / wrong: >-
    robbing a bank; stealing a car; forging banknotes; setting fire to a school; kidnapping a child; bribing a judge;
    breaking into a house; shoplifting; lying under oath; poisoning a well; murder; blackmail; picking pockets;
    smuggling weapons
- common / normal / ordinary: >-
    having breakfast in the morning; seeing pigeons in a city; rain in autumn; owning a phone; catching a cold in winter;
    sleeping at night; traffic at rush hour; feeling tired after work; crying as a baby; wearing shoes outdoors;
    sand on a beach; going to school as a child; cars on a road*; clouds*; dogs as pets*; weeds in a garden*
  rare / unusual / uncommon: >-
    winning the lottery; being struck by lightning; snow in the Sahara; living to a hundred and ten; a total eclipse;
    finding buried treasure; giving birth to quintuplets; meeting a king; seeing a tiger in a supermarket;
    wearing a fur coat on the beach; a hole in one; eating soup with a fork; four-leaf clovers*; white ravens*;
    giraffes as pets*; meteorite strikes*
- pleasant / enjoyable / fun: >-
    a warm bath after a long day; a picnic in the sun; laughing with friends; opening presents; a holiday by the sea;
    eating ice cream on a hot day; a good massage; dancing at a wedding; the smell of fresh bread; playing with a kitten;
    hearing your favourite song; winning a game; birthday parties*; hugs*; funny films*; fairground rides*
  unpleasant / painful / awful: >-
    stubbing your toe; a toothache; breaking a leg; stepping on a nail; burning your hand on the stove;
    shutting a finger in a door; food poisoning; a migraine; losing a close friend; getting soap in your eyes;
    falling into nettles; biting your tongue; wasp stings*; kidney stones*; blisters*; cramps*
- wise / sensible / a good idea: >-
    saving some money; locking the door at night; studying before an exam; taking an umbrella on a rainy day;
    backing up your files; seeing a doctor about chest pain; wearing a coat in the snow; checking the oven before you leave;
    keeping milk in the fridge; bringing water on a long hike; reading a contract before you sign it;
    looking both ways before you cross; charging your phone before a trip; wearing gloves to hold a hot pan
  foolish / silly / a bad idea: >-
    giving your password to a stranger; betting your house on a horse; leaving your wallet on a park bench;
    washing a laptop in the sink; keeping ice cream in the oven; wearing sandals in a blizzard; sawing off the branch you sit on;
    putting metal in a microwave; going to the desert without water; throwing away your passport at the airport;
    storing fish in a warm drawer; painting a wall in your best suit; carrying water in a sieve; feeding chocolate to a dog
- useful / helpful: >-
    a map in a strange city; a torch in a cave; an umbrella in the rain; a ladder for reaching a roof; a key for a locked door;
    a spoon for eating soup; a blanket on a cold night; a dictionary for learning words; a bandage for a cut;
    a compass at sea; glasses for poor eyesight*; boots in deep mud*; oars in a rowing boat*; scissors for cutting paper*
  useless / pointless: >-
    a pen without ink; a bucket with no bottom; a car without wheels; a comb for a bald head; a paper umbrella in a storm;
    a chocolate teapot; a lamp with no bulb; shouting at the rain; watering a plastic plant; a clock with no hands;
    sunglasses in a dark room*; skis in a swimming pool*; dead batteries*; wet matches*
- clean / hygienic: >-
    a freshly washed shirt; an operating theatre; a new towel; a plate from the dishwasher; a scrubbed floor;
    boiled water; sterile bandages*; fresh sheets*; hands after washing*; polished glasses*
  dirty / filthy: >-
    a sewer; a rubbish dump; a pigsty; a used nappy; the inside of a chimney; a muddy boot; gutters*;
    the hands of a coal miner*; old dishcloths*; socks after a week of hiking*
- big / large / huge / heavy: >-
    an ocean liner; a blue whale; a cathedral; a freight train; a glacier; an oak tree; a cement truck; mountains*;
    elephants*; aircraft carriers*; boulders*; dinosaurs*
  small / tiny / light: >-
    a grain of salt; a flea; a pinhead; a crumb; a poppy seed; an eyelash; a speck of dust; ants*; gnats*; beads*;
    snowflakes*; hummingbirds*
- strong / powerful: >-
    a weightlifter; an ox; a steel cable; a bulldozer; a hurricane; a grizzly bear; gorillas*; wrestlers*; cranes on a building site*
  weak / feeble: >-
    a newborn kitten; a wet tissue; a patient after a long illness; a dying battery; a faint breeze; a thin thread;
    baby birds*; rotten planks*; starving people*
- young: a baby; a toddler; a puppy; a newborn lamb; a pupil in first grade; kittens*; children in a nursery*; chicks*
  old / ancient: a great-grandfather; a fossil; a Roman temple; a mummy; a man of ninety; the pyramids*; cave paintings*; antiques*
- happy / glad / pleased: >-
    a child with a new toy; a bride on her wedding day; a dog whose owner comes home; a student who has passed;
    a man who has found his lost keys; winners of a prize*; fans whose team has won*; people on holiday*
  sad / unhappy / upset: >-
    a child who has lost her teddy; a widow at a funeral; a man who has just been fired; a student who has failed;
    a boy whose dog has died; victims of a burglary*; fans whose team has lost*; people who miss their flight*
- noisy / loud: a rock concert; a building site; an airport runway; a crying baby; a football crowd; motorbikes*; fire alarms*; drills*
  quiet / peaceful: an empty church; a sleeping cat; a reading room; a meadow at dawn; falling snow; graveyards*; monasteries*; sleeping children*
- warm / hot: a desert at noon; soup from the stove; a tropical beach; a running engine; freshly baked bread; saunas*; glowing coals*
  cold / chilly: the South Pole; a mountain lake in winter; a cellar in January; milk from the fridge; an ice rink; snowy nights*; frozen peas*
