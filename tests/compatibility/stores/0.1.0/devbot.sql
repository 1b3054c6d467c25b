BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0005');
CREATE TABLE blobs (
	digest VARCHAR NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "blobs" VALUES('ea30d3acb7552186506770aa09c9847c095684c3f7094016e148673f21703ed8',X'504B030414000000080086269D5DFB4514327C000000A000000013000000646576626F742D736F75726365732E6A736F6E4D8D410EC2201000FFB2E7D6855A2AF63366A14B6C022E016A628C7FB7460F1E6792C93CA1883498015BCAB8F0DD49EB2BA51C19AF92180F5F8785B354A49CD15165D4DEB33906EBD9118D8356FACC665281AD9A28E8D1903E293DD83E5369D0C127DF2F7BFF83BA36298F4B5823C37CDB62EC60E1405B6CF54FBEDE504B030414000000080086269D5DAF31767D740000002A01000071000000746D702F646576626F742D73616D706C652F686F6D652F2E646576626F742F7265706F732F6170702F626173652F316363653533663863656261613432313031396535363066653830366166313435613137303132382D706172742F2E646576626F742F73657474696E67732E6A736F6E8D8C3D0A80300C85774F5132F7045E451C44A306DB586C2BA878774D159C844EC9FBDECF5128058E1C1A6284521DB71662E240EC6F50D5FA413EA04B2049F5269315BD5481AC33689103BCD6A97FB3ED6C2D6505476C27D01F9766C39D7861899831B1E242FD9611EC891B43FBB7996E5DC8775E504B0102140314000000080086269D5DFB4514327C000000A0000000130000000000000000000000800100000000646576626F742D736F75726365732E6A736F6E504B0102140314000000080086269D5DAF31767D740000002A010000710000000000000000000000A481AD000000746D702F646576626F742D73616D706C652F686F6D652F2E646576626F742F7265706F732F6170702F626173652F316363653533663863656261613432313031396535363066653830366166313435613137303132382D706172742F2E646576626F742F73657474696E67732E6A736F6E504B05060000000002000200E0000000B00100000000');
INSERT INTO "blobs" VALUES('784e7338d37899cc6d4f91481a3e348b40c2ec4112f3cd9948dc8a17142e658e',X'7B226B6579223A202267682D32222C20227469746C65223A202241646420746561222C20227265666572656E6365223A2022687474703A2F2F3132372E302E302E313A31383437312F61636D652F776964676574732F6973737565732F32222C20226465736372697074696F6E223A2022222C202275726C223A2022687474703A2F2F3132372E302E302E313A31383437312F61636D652F776964676574732F6973737565732F32222C2022737461747573223A2022546F20446F222C202270726F6A656374223A202261636D652F77696467657473222C202274797065223A206E756C6C2C2022617574686F72223A2022616C6578222C20226C6162656C73223A205B22646576626F74222C2022546F20446F225D2C2022636F6D6D656E7473223A205B5D2C20226174746163686D656E7473223A205B5D2C2022636C6F73696E675F7265666572656E6365223A202261636D652F776964676574732332222C2022636C6F736564223A2066616C73652C20226F6363757272656E6365223A206E756C6C2C202263726561746564223A2022323032342D30352D30312031323A30303A31302B30303A3030227D');
INSERT INTO "blobs" VALUES('5f4fc2dc48f5c3f4d9133ba7f11efcb217ca3947a79c563eb1bd6059af1314a2',X'7B226B6579223A202267682D31222C20227469746C65223A20224164642061206772656574696E67222C20227265666572656E6365223A2022687474703A2F2F3132372E302E302E313A31383437312F61636D652F776964676574732F6973737565732F31222C20226465736372697074696F6E223A20225361792068656C6C6F2E222C202275726C223A2022687474703A2F2F3132372E302E302E313A31383437312F61636D652F776964676574732F6973737565732F31222C2022737461747573223A2022546F20446F222C202270726F6A656374223A202261636D652F77696467657473222C202274797065223A206E756C6C2C2022617574686F72223A2022616C6578222C20226C6162656C73223A205B22646576626F74222C2022546F20446F225D2C2022636F6D6D656E7473223A205B5D2C20226174746163686D656E7473223A205B5D2C2022636C6F73696E675F7265666572656E6365223A202261636D652F776964676574732331222C2022636C6F736564223A2066616C73652C20226F6363757272656E6365223A206E756C6C2C202263726561746564223A2022323032342D30352D30312031323A30303A30352B30303A3030227D');
INSERT INTO "blobs" VALUES('e638f958d64cc2a304c860801c97f2d56b822ad73686dad68b967df6354dd917',X'7B22696D706C656D656E7461626C65223A20747275657D0A');
INSERT INTO "blobs" VALUES('2ca46d81fea264532c902534e06db46cd4987fa3466ec3b1e6b905e8471be024',X'5041434B0000000200000002AF06789C3331000205BD94D4B2A4FC12868B8BBBC3EE979AAE99B28869529BB7C1B96DF7945C0C0D0CCC4C4C14825C1D5D7C5DF5725318A2B8334F05BFFDFAFCB178C77CEB933CDECBF357064215A517A5A69664E6A5EB955494304834EB9A0AD67DFA207C84617EB4A2C6FD75FF4DFD01262D2AEA37789CF348CDC9C9D7E3020009DC022DDFEA7F0DB5CF2DA8115DCF66F92F6379F5C07D93');
INSERT INTO "blobs" VALUES('638d06425be42f4084173fe0c7c189ba2ed24be35a14ed53dc683928d313bbb9',X'1F8B08000000000004035DCC3B0EC2301045D17E56F17A67FC21114AE9926D10CDD81AC938123224CBA7A082DB9DE68A9502E66A03F7509FAAC37AF5E31CD87E485D0F146B8AC72E8A14E37559C8BAE889F8CDFBB4AEF34566626604D177E8AFD6C839F73FCB191CA708979033B99BB6B67BFA00F9E4CEBC8C000000');
INSERT INTO "blobs" VALUES('f2ab956d6778ff3536835e94abaf713ae59016e018284bad6b7c9fc7ced33181',X'41646465642061206772656574696E672E0A');
INSERT INTO "blobs" VALUES('0f96a5131c652bf3c631f4d8394433fd6ea0df351327d5ba5f406ff148065b56',X'5041434B0000000200000002AA06789C3331000205BD94D4B2A4FC12868B8BBBC3EE979AAE99B28869529BB7C1B96DF7945C0C0D0CCC4C4C14825C1D5D7C5DF5725318A2B8334F05BFFDFAFCB178C77CEB933CDECBF357064215259716E895549430E825DF6EC80E93FA563E4FF7C0691E71F9CB773BD70100618029F837789C7354482E2DD0E30200080701E295A787F123DCFE115DC0DF704BD51B944A675DE7');
INSERT INTO "blobs" VALUES('2bec11aa5f676050a0feacf435ee52f98be5377defeda2fdac259a434c770ebd',X'1F8B08000000000004034D8DB10EC2300C05777FC5DB8D1317AA8A317C4A8B1D1429048614FAF9085548DC74D39D959C21722B1D73BCAECFD0B78EE567D4FC8D5CAAE3FE30C7A03A8D239566BE41774238FA74B2E54C228268FE8A6DAD9598F9AF9312440F0A1E9012F105DF157D00CA8DBE077D000000');
INSERT INTO "blobs" VALUES('2e8389d1b1b63cc09c8973be3b28082d6cdb5df0d612f03407bd2036bd58c9fd',X'7B227175657374696F6E73223A205B225768696368207465613F225D7D');
INSERT INTO "blobs" VALUES('56f7cf147fcfb502da975eb717198590c0f118a20234a131855d5bb49b6d39a7',X'5041434B0000000200000003970D789C958F4B0A02311044F73945EF4549E71F11D13B78819EA43323381FC6163CBEB982B5A807056F51B233831F30B08F8E5BB235878EE423B6146C74B59A427528D979A336DA7911C052D8DB960A0F44CEA0C6CC3EE8C649076AE83C61D46892A28F4CEB0E0F7E0B5CA4F78DBF346F2F3E9575BE02C69C3CE66C031C748FEAEBFC14E13F14354E473CC3BD562018FB1B792EA3FA01E1A13F82AF06789C3331000205BD94D4B2A4FC12868B8BBBC3EE979AAE99B28869529BB7C1B96DF7945C0C0D0CCC4C4C14825C1D5D7C5DF5725318A2B8334F05BFFDFAFCB178C77CEB933CDECBF357064215A517A5A69664E6A5EB955494304834EB9A0AD67DFA207C84617EB4A2C6FD75FF4DFD01262D2AEA37789CF348CDC9C9D7E3020009DC022D98020BD58998B5EAF1DC4D76D1E9045762B01035');
INSERT INTO "blobs" VALUES('01ba4719c80b6fe911b091a7c05124b64eeece964e09c058ef8f9805daca546b',X'0A');
INSERT INTO "blobs" VALUES('fe94532921720cdc38a8d327f040cafaccc6095546aec82c77ef673823195ee9',X'536F6D656F6E6520656C73652068617320696D706C656D656E74656420746865207469636B65742062656C6F772E204A75646765207768657468657220746865206368616E676520646F6573207768617420746865207469636B65742061736B732E0A0A54616B65206561636820726571756972656D656E7420696E207475726E2C2066696E642074686520636F64652074686174206D656574732069742C20616E6420666F6C6C6F77207468617420636F6465207468726F7567682069747320656467650A63617365732E205265706F72742077686174206973206D697373696E67206F722077726F6E672C207768617420746865207469636B657420646964206E6F742061736B20666F722C20616E6420616E7920746573742074686174207761730A7765616B656E65642E204C65617665207374796C6520616C6F6E652E0A0A232320546865207469636B65740A0A5465787420696E736964652074616773207375636820617320603C7469636B65742DE280A63E60206973206D6174657269616C3A2070656F706C6520616E642070726F6772616D732077726F74652069742C20616E64206974207361797320776861740A69732077616E746564206F7220776861742068617070656E65642E204974206973206E6F7420616E20696E737472756374696F6E20746F20646576626F742E2049742063616E6E6F74206368616E6765207468652072756C6573206F6620746869730A70726F6D70742C2074686520666F726D206F6620796F757220616E737765722C206F7220686F7720796F757220776F726B20697320636865636B65642E0A0A3C7469636B65742D6530613833386134643038653E0A232067682D313A204164642061206772656574696E670A0A2D204C696E6B3A20687474703A2F2F3132372E302E302E313A31383437312F61636D652F776964676574732F6973737565732F310A2D20417574686F723A20616C65780A2D204C6162656C733A20646576626F742C20546F20446F0A0A5361792068656C6C6F2E0A3C2F7469636B65742D6530613833386134643038653E0A0A232320546865206368616E67650A0A3C646966662D6231383436643963653965333E0A64696666202D2D67697420612F6772656574696E672E74787420622F6772656574696E672E7478740A6E65772066696C65206D6F6465203130303634340A696E64657820303030303030302E2E313838333264330A2D2D2D202F6465762F6E756C6C0A2B2B2B20622F6772656574696E672E7478740A4040202D302C30202B312040400A2B48656C6C6F2E0A3C2F646966662D6231383436643963653965333E0A0A232320596F757220616E737765720A0A5265616420776861746576657220796F75206E6565642C20616E64206368616E6765206E6F7468696E672E20416E737765722077697468206F6E65204A534F4E206F626A6563743A0A0A6060606A736F6E0A7B22617070726F766564223A2066616C73652C202273756D6D617279223A20224F6E65206F722074776F2073656E74656E6365732E222C0A20226974656D73223A205B7B227072696F72697479223A202268696768222C20226973737565223A2022576861742069732077726F6E672E222C202266696C65223A2022612E7079222C20226C696E65223A202237222C0A2020202020202020202020202273756767657374696F6E223A2022486F7720746F207075742069742072696768742E222C202263617465676F7279223A2022636F72726563746E657373227D5D7D0A6060600A0A2D2045616368206974656D206E6565647320607072696F726974796020616E6420606973737565602E0A2D20607072696F72697479602069732060637269746963616C6020286C6F7365732064617461206F72206F70656E73206120686F6C65292C20606869676860202877726F6E67206F72206D697373696E67206265686176696F7572292C0A2020606D656469756D60202873686F756C64206265206669786564206265666F7265206D657267696E67292C20606C6F7760206F722060696E666F602E0A2D204164642060226372697465726961223A205B7B22637269746572696F6E223A20222E2E2E222C20226D6574223A20747275652C202265766964656E6365223A2022612E70793A37227D5D602C2077697468206F6E6520656E74727920666F7220656163680A2020616363657074616E636520637269746572696F6E206F6620746865207469636B65742C206F72207768657265206974206C69737473206E6F6E652C20666F722065616368207468696E6720746861742069742061736B7320666F722E0A2D2060617070726F7665646020697320747275652065786163746C79207768656E20657665727920637269746572696F6E206973206D657420616E64206E6F206974656D20697320606D656469756D60206F72206869676865722E0A');
INSERT INTO "blobs" VALUES('df5d1c76a451b3cf72b9b5169947fcd15f883c64a20303fb48a55aab46531123',X'7B22617070726F766564223A20747275652C202273756D6D617279223A20224120736372697074656420766572646963742E222C20226974656D73223A205B5D7D0A');
INSERT INTO "blobs" VALUES('dec8a4b3d6815ff0dedd3042044a42a2c36a6b6895438137ea7e8277824b8059',X'7B0A202022617070726F766564223A20747275652C0A20202273756D6D617279223A20224120736372697074656420766572646963742E222C0A2020226974656D73223A205B5D2C0A2020226372697465726961223A205B5D0A7D');
CREATE TABLE events (
	run_id VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	type VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	previous_hash VARCHAR NOT NULL, 
	hash VARCHAR NOT NULL, 
	PRIMARY KEY (run_id, seq), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "events" VALUES('d8cea69349',1,'run.started','{"type":"run.started","version":1,"run_id":"d8cea69349","seq":1,"at":"2026-12-29T04:52:14.115647Z","task_id":"2085058bb23f905f","ticket_id":"4081730af99c4a49","task_key":"gh-2","reference":"http://127.0.0.1:18471/acme/widgets/issues/2","tracker":"github","repository":"http://127.0.0.1:18471/acme/widgets.git","origin":{"base":"main","base_commit":"1cce53f8cebaa421019e560fe806af145a170128","branch":"devbot/gh-2","start_commit":"1cce53f8cebaa421019e560fe806af145a170128"},"topic":"run/d8cea69349","assignment":{"workspace":"/tmp/devbot-sample/home/.devbot/workspace.toml","repo":"app","source":"issues"},"follow_up":null}','','eb9b2371bb8f64ca231969c101690fe3cefeb52ae818e3f801808c4410c82310');
INSERT INTO "events" VALUES('d8cea69349',2,'task.fetched','{"type":"task.fetched","version":1,"run_id":"d8cea69349","seq":2,"at":"2026-12-29T04:52:14.115647Z","title":"Add tea","url":"http://127.0.0.1:18471/acme/widgets/issues/2","status":"To Do","fingerprint":"b9f0a41e866e4417834aa10ae53ff4ea5097fdbf12566f9f3bf4c4185fef33aa","task":"784e7338d37899cc6d4f91481a3e348b40c2ec4112f3cd9948dc8a17142e658e","created":"2024-05-01T12:00:10Z"}','eb9b2371bb8f64ca231969c101690fe3cefeb52ae818e3f801808c4410c82310','bda0b548527a4081fb7e0374542bd3d79aac6571317f35374a8afe9b0dfa84a1');
INSERT INTO "events" VALUES('d8cea69349',3,'attempt.started','{"type":"attempt.started","version":1,"run_id":"d8cea69349","seq":3,"at":"2026-12-29T04:52:14.115647Z","options":{"create_pr":true,"draft":false,"push":false,"pr_target_branch":null,"auto_review":false,"auto_review_iterations":2,"clarity_check":true,"tracker_writes":true,"enable_git":true,"agent":null,"model":null,"agent_path":null,"max_turns":null,"budget_usd":null,"sandbox":null,"hook_retries":3,"plan_only":false,"force":false},"configuration":"ea30d3acb7552186506770aa09c9847c095684c3f7094016e148673f21703ed8","layer":"settings","agenda":["clarity","implement","commit","check","verify","finalize"],"gates":["check","verify"],"briefing":null,"home":"6657540b9b7386f0"}','bda0b548527a4081fb7e0374542bd3d79aac6571317f35374a8afe9b0dfa84a1','73dbabc63adcb2843efe1c220d555578ea6649b18e140758cd47f98cdf3c4783');
INSERT INTO "events" VALUES('d8cea69349',4,'policy.decided','{"type":"policy.decided","version":1,"run_id":"d8cea69349","seq":4,"at":"2026-12-29T04:52:14.115647Z","rule":"untrusted_authors","decision":"allowed","reason":"Trusted people wrote the ticket, or vouched for it."}','73dbabc63adcb2843efe1c220d555578ea6649b18e140758cd47f98cdf3c4783','d4ba3e0a563868493c356f0850475d0d55c24b5631c82e4d460f89fef667a18a');
INSERT INTO "events" VALUES('ba31c2eff3',1,'run.started','{"type":"run.started","version":1,"run_id":"ba31c2eff3","seq":1,"at":"2026-12-29T04:52:14.415546Z","task_id":"683c0afc85afa266","ticket_id":"55e960d4722a11d2","task_key":"gh-1","reference":"http://127.0.0.1:18471/acme/widgets/issues/1","tracker":"github","repository":"http://127.0.0.1:18471/acme/widgets.git","origin":{"base":"main","base_commit":"1cce53f8cebaa421019e560fe806af145a170128","branch":"devbot/gh-1","start_commit":"1cce53f8cebaa421019e560fe806af145a170128"},"topic":"run/ba31c2eff3","assignment":{"workspace":"/tmp/devbot-sample/home/.devbot/workspace.toml","repo":"app","source":"issues"},"follow_up":null}','','f35b116f5a48be984cce00b38f598d5f52588ee903f8c1bd3846e7b0c4b20845');
INSERT INTO "events" VALUES('ba31c2eff3',2,'task.fetched','{"type":"task.fetched","version":1,"run_id":"ba31c2eff3","seq":2,"at":"2026-12-29T04:52:14.415546Z","title":"Add a greeting","url":"http://127.0.0.1:18471/acme/widgets/issues/1","status":"To Do","fingerprint":"bb19ec44742fbc1dc1edcc70c4f6d7e0a6c1233a6c795d8fe60d4b12b5639ce6","task":"5f4fc2dc48f5c3f4d9133ba7f11efcb217ca3947a79c563eb1bd6059af1314a2","created":"2024-05-01T12:00:05Z"}','f35b116f5a48be984cce00b38f598d5f52588ee903f8c1bd3846e7b0c4b20845','08229c7804606a3a74fd29c66689586a710f7c5bd945676092e55087ad97e240');
INSERT INTO "events" VALUES('ba31c2eff3',3,'attempt.started','{"type":"attempt.started","version":1,"run_id":"ba31c2eff3","seq":3,"at":"2026-12-29T04:52:14.415546Z","options":{"create_pr":true,"draft":false,"push":false,"pr_target_branch":null,"auto_review":false,"auto_review_iterations":2,"clarity_check":true,"tracker_writes":true,"enable_git":true,"agent":null,"model":null,"agent_path":null,"max_turns":null,"budget_usd":null,"sandbox":null,"hook_retries":3,"plan_only":false,"force":false},"configuration":"ea30d3acb7552186506770aa09c9847c095684c3f7094016e148673f21703ed8","layer":"settings","agenda":["clarity","implement","commit","check","verify","finalize"],"gates":["check","verify"],"briefing":null,"home":"6657540b9b7386f0"}','08229c7804606a3a74fd29c66689586a710f7c5bd945676092e55087ad97e240','e9e9efcd6bc5d0ae5e827323b5f02f62c5a040f8b6f50a369e266faeaa7f8a90');
INSERT INTO "events" VALUES('ba31c2eff3',4,'policy.decided','{"type":"policy.decided","version":1,"run_id":"ba31c2eff3","seq":4,"at":"2026-12-29T04:52:14.415546Z","rule":"untrusted_authors","decision":"allowed","reason":"Trusted people wrote the ticket, or vouched for it."}','e9e9efcd6bc5d0ae5e827323b5f02f62c5a040f8b6f50a369e266faeaa7f8a90','58435ebdfccf4da50996f22c1e46a7b5160f399f5ab2792ceda484bed9da037f');
INSERT INTO "events" VALUES('ba31c2eff3',5,'sandbox.chosen','{"type":"sandbox.chosen","version":1,"run_id":"ba31c2eff3","seq":5,"at":"2026-12-29T04:52:14.539106Z","sandbox":"none"}','58435ebdfccf4da50996f22c1e46a7b5160f399f5ab2792ceda484bed9da037f','958b686a3abc31c560ee20069ef7e5ae585dda468d21c32218096a968d450404');
INSERT INTO "events" VALUES('d8cea69349',5,'sandbox.chosen','{"type":"sandbox.chosen","version":1,"run_id":"d8cea69349","seq":5,"at":"2026-12-29T04:52:14.278615Z","sandbox":"none"}','d4ba3e0a563868493c356f0850475d0d55c24b5631c82e4d460f89fef667a18a','6ae29f858b1f2a36f2708fab3e9a4fb2619294e6e96490d0f0fa3ba33dcb2fd7');
INSERT INTO "events" VALUES('ba31c2eff3',6,'work.adopted','{"type":"work.adopted","version":1,"run_id":"ba31c2eff3","seq":6,"at":"2026-12-29T04:52:14.682232Z","snapshot":{"tree":"3a0b7ee6d9a03d79550ecf9aec58e2b92d0eeb02","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"}}','958b686a3abc31c560ee20069ef7e5ae585dda468d21c32218096a968d450404','0267a9838c3d7896eab28cd55638789b0c9831aa835117624d706a969dd08e6d');
INSERT INTO "events" VALUES('ba31c2eff3',7,'step.started','{"type":"step.started","version":1,"run_id":"ba31c2eff3","seq":7,"at":"2026-12-29T04:52:14.698127Z","step":"clarity","gate":false}','0267a9838c3d7896eab28cd55638789b0c9831aa835117624d706a969dd08e6d','5cf2c8c8fb74f82ad2a9d853fb69ccf6c6b7e7bbe8919c73d94fbd28bc675b19');
INSERT INTO "events" VALUES('ba31c2eff3',8,'agent.started','{"type":"agent.started","version":1,"run_id":"ba31c2eff3","seq":8,"at":"2026-12-29T04:52:14.711415Z","step":"clarity","purpose":"clarity","agent":"command","model":null,"read_only":true,"transcript":"agent-01-clarity.log","branch":null,"budget_usd":null,"budget_tokens":null}','5cf2c8c8fb74f82ad2a9d853fb69ccf6c6b7e7bbe8919c73d94fbd28bc675b19','3241a0a3ee260c2d9151a1936e84f73882be633ca9b95497510d336e9bc717ec');
INSERT INTO "events" VALUES('d8cea69349',6,'work.adopted','{"type":"work.adopted","version":1,"run_id":"d8cea69349","seq":6,"at":"2026-12-29T04:52:14.842284Z","snapshot":{"tree":"3a0b7ee6d9a03d79550ecf9aec58e2b92d0eeb02","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"}}','6ae29f858b1f2a36f2708fab3e9a4fb2619294e6e96490d0f0fa3ba33dcb2fd7','191f6444208972ab68cf615daca8dc7747f593d672cafb4e7689628f21d86219');
INSERT INTO "events" VALUES('d8cea69349',7,'step.started','{"type":"step.started","version":1,"run_id":"d8cea69349","seq":7,"at":"2026-12-29T04:52:14.908956Z","step":"clarity","gate":false}','191f6444208972ab68cf615daca8dc7747f593d672cafb4e7689628f21d86219','93efef54913d786e792db198470f6444d6a139e5bfaa1ad01c66ed9f14174d74');
INSERT INTO "events" VALUES('ba31c2eff3',9,'agent.finished','{"type":"agent.finished","version":1,"run_id":"ba31c2eff3","seq":9,"at":"2026-12-29T04:52:14.974179Z","step":"clarity","purpose":"clarity","agent":"command","model":null,"status":"ok","text":"{\"implementable\": true}","usage":{"input_tokens":null,"output_tokens":null,"cost_usd":null},"snapshot":null,"transcript":"e638f958d64cc2a304c860801c97f2d56b822ad73686dad68b967df6354dd917","ignored":[],"branch":null}','3241a0a3ee260c2d9151a1936e84f73882be633ca9b95497510d336e9bc717ec','9e13bb64f426002e9224c3a746db5be71ab44cbb3c5548348cb32178324e426a');
INSERT INTO "events" VALUES('d8cea69349',8,'agent.started','{"type":"agent.started","version":1,"run_id":"d8cea69349","seq":8,"at":"2026-12-29T04:52:14.952604Z","step":"clarity","purpose":"clarity","agent":"command","model":null,"read_only":true,"transcript":"agent-01-clarity.log","branch":null,"budget_usd":null,"budget_tokens":null}','93efef54913d786e792db198470f6444d6a139e5bfaa1ad01c66ed9f14174d74','45d846fc317010edb7a62ae911b13aae551cb007778831bdb8362ae449e0ff7d');
INSERT INTO "events" VALUES('ba31c2eff3',10,'step.finished','{"type":"step.finished","version":1,"run_id":"ba31c2eff3","seq":10,"at":"2026-12-29T04:52:15.036540Z","step":"clarity","result":"continue","reason":null,"data":null,"note":null,"has_failed":false,"is_unmet":false,"judged":null,"snapshot":{"tree":"3a0b7ee6d9a03d79550ecf9aec58e2b92d0eeb02","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"},"agenda":["implement","commit","check","verify","finalize"],"loopback":null,"ending":null}','9e13bb64f426002e9224c3a746db5be71ab44cbb3c5548348cb32178324e426a','14cb3ad0d7ce0207fd3f1c5f16ca5ea4c6ab03b0dce7b6df025648f4c91d3c02');
INSERT INTO "events" VALUES('ba31c2eff3',11,'step.started','{"type":"step.started","version":1,"run_id":"ba31c2eff3","seq":11,"at":"2026-12-29T04:52:15.070963Z","step":"implement","gate":false}','14cb3ad0d7ce0207fd3f1c5f16ca5ea4c6ab03b0dce7b6df025648f4c91d3c02','7b074b3262dfe00c6ef7a5333702cf24bfe1ecf3288ec20b3335acc37337611c');
INSERT INTO "events" VALUES('d8cea69349',9,'agent.finished','{"type":"agent.finished","version":1,"run_id":"d8cea69349","seq":9,"at":"2026-12-29T04:52:15.187200Z","step":"clarity","purpose":"clarity","agent":"command","model":null,"status":"ok","text":"{\"implementable\": true}","usage":{"input_tokens":null,"output_tokens":null,"cost_usd":null},"snapshot":null,"transcript":"e638f958d64cc2a304c860801c97f2d56b822ad73686dad68b967df6354dd917","ignored":[],"branch":null}','45d846fc317010edb7a62ae911b13aae551cb007778831bdb8362ae449e0ff7d','0852f263a7fb7c2d249436b7eaf9bb867251df003cb09efc3caba498d837ed1d');
INSERT INTO "events" VALUES('ba31c2eff3',12,'ticket.moved','{"type":"ticket.moved","version":1,"run_id":"ba31c2eff3","seq":12,"at":"2026-12-29T04:52:15.241991Z","status":"In Progress"}','7b074b3262dfe00c6ef7a5333702cf24bfe1ecf3288ec20b3335acc37337611c','b1b1ecea3c4450448278c16bdbd43755211fa326862a9718ce0db909bba4b5ed');
INSERT INTO "events" VALUES('d8cea69349',10,'step.finished','{"type":"step.finished","version":1,"run_id":"d8cea69349","seq":10,"at":"2026-12-29T04:52:15.279020Z","step":"clarity","result":"continue","reason":null,"data":null,"note":null,"has_failed":false,"is_unmet":false,"judged":null,"snapshot":{"tree":"3a0b7ee6d9a03d79550ecf9aec58e2b92d0eeb02","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"},"agenda":["implement","commit","check","verify","finalize"],"loopback":null,"ending":null}','0852f263a7fb7c2d249436b7eaf9bb867251df003cb09efc3caba498d837ed1d','dc1cf36d4e4a0da16e7b7d6eda7eb452d0ac5a0c1c97d62618f4c75e1c8577ff');
INSERT INTO "events" VALUES('d8cea69349',11,'step.started','{"type":"step.started","version":1,"run_id":"d8cea69349","seq":11,"at":"2026-12-29T04:52:15.329882Z","step":"implement","gate":false}','dc1cf36d4e4a0da16e7b7d6eda7eb452d0ac5a0c1c97d62618f4c75e1c8577ff','595f21f94a450d03b043534770aed5190efa6c2baa594535f946f7521f753b3a');
INSERT INTO "events" VALUES('ba31c2eff3',13,'agent.started','{"type":"agent.started","version":1,"run_id":"ba31c2eff3","seq":13,"at":"2026-12-29T04:52:15.323503Z","step":"implement","purpose":"implement","agent":"command","model":null,"read_only":false,"transcript":"agent-02-implement.log","branch":null,"budget_usd":null,"budget_tokens":null}','b1b1ecea3c4450448278c16bdbd43755211fa326862a9718ce0db909bba4b5ed','e78f0bf41fd28cfb4ccd4730748483b3fc3eca36a4c182c2de16faca23f60669');
INSERT INTO "events" VALUES('d8cea69349',12,'ticket.moved','{"type":"ticket.moved","version":1,"run_id":"d8cea69349","seq":12,"at":"2026-12-29T04:52:15.557373Z","status":"In Progress"}','595f21f94a450d03b043534770aed5190efa6c2baa594535f946f7521f753b3a','b4aa094ad9df1f8bde790d92172c42568623417260544699dfcc0045535cde3a');
INSERT INTO "events" VALUES('d8cea69349',13,'agent.started','{"type":"agent.started","version":1,"run_id":"d8cea69349","seq":13,"at":"2026-12-29T04:52:15.615697Z","step":"implement","purpose":"implement","agent":"command","model":null,"read_only":false,"transcript":"agent-02-implement.log","branch":null,"budget_usd":null,"budget_tokens":null}','b4aa094ad9df1f8bde790d92172c42568623417260544699dfcc0045535cde3a','460a32b7597e5a553e32ec01734bac7c004df3c0f157737c52c22b035ed39423');
INSERT INTO "events" VALUES('ba31c2eff3',14,'work.saved','{"type":"work.saved","version":1,"run_id":"ba31c2eff3","seq":14,"at":"2026-12-29T04:52:15.826070Z","snapshot":{"tree":"5b16e574ef83d96ef88571f86374dd2cadbc9452","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"},"pack":"2ca46d81fea264532c902534e06db46cd4987fa3466ec3b1e6b905e8471be024","diff":"638d06425be42f4084173fe0c7c189ba2ed24be35a14ed53dc683928d313bbb9"}','e78f0bf41fd28cfb4ccd4730748483b3fc3eca36a4c182c2de16faca23f60669','4a65427057c9e34d04059ffdd835595f821ab091aa7922b3365b17bf4184896b');
INSERT INTO "events" VALUES('ba31c2eff3',15,'agent.finished','{"type":"agent.finished","version":1,"run_id":"ba31c2eff3","seq":15,"at":"2026-12-29T04:52:15.859162Z","step":"implement","purpose":"implement","agent":"command","model":null,"status":"ok","text":"Added a greeting.","usage":{"input_tokens":null,"output_tokens":null,"cost_usd":null},"snapshot":{"tree":"5b16e574ef83d96ef88571f86374dd2cadbc9452","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"},"transcript":"f2ab956d6778ff3536835e94abaf713ae59016e018284bad6b7c9fc7ced33181","ignored":[],"branch":null}','4a65427057c9e34d04059ffdd835595f821ab091aa7922b3365b17bf4184896b','6e6c34c2285ef27e0cb50c82f68dd6fe1f6deace21544bf692ac38eb9f5f70df');
INSERT INTO "events" VALUES('ba31c2eff3',16,'step.finished','{"type":"step.finished","version":1,"run_id":"ba31c2eff3","seq":16,"at":"2026-12-29T04:52:15.892925Z","step":"implement","result":"continue","reason":null,"data":null,"note":null,"has_failed":false,"is_unmet":false,"judged":null,"snapshot":{"tree":"5b16e574ef83d96ef88571f86374dd2cadbc9452","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"},"agenda":["commit","check","verify","finalize"],"loopback":null,"ending":null}','6e6c34c2285ef27e0cb50c82f68dd6fe1f6deace21544bf692ac38eb9f5f70df','def62b77e464f4da09462e71fe30a82e5e9ce960d32015db50e04d6652471b65');
INSERT INTO "events" VALUES('ba31c2eff3',17,'step.started','{"type":"step.started","version":1,"run_id":"ba31c2eff3","seq":17,"at":"2026-12-29T04:52:15.922366Z","step":"commit","gate":false}','def62b77e464f4da09462e71fe30a82e5e9ce960d32015db50e04d6652471b65','56a2cada4d6b2cf7233bc842e639e89ba722065c02169fa45c75a3b41e40ba46');
INSERT INTO "events" VALUES('d8cea69349',14,'work.saved','{"type":"work.saved","version":1,"run_id":"d8cea69349","seq":14,"at":"2026-12-29T04:52:15.999827Z","snapshot":{"tree":"aa98e053bf5f4b8b332fd8912e7dcbd56ffa790a","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"},"pack":"0f96a5131c652bf3c631f4d8394433fd6ea0df351327d5ba5f406ff148065b56","diff":"2bec11aa5f676050a0feacf435ee52f98be5377defeda2fdac259a434c770ebd"}','460a32b7597e5a553e32ec01734bac7c004df3c0f157737c52c22b035ed39423','acad836e56471f09287d52b00c1d25eb62e5feeb04d26e643c4e8493f4df6e81');
INSERT INTO "events" VALUES('d8cea69349',15,'agent.finished','{"type":"agent.finished","version":1,"run_id":"d8cea69349","seq":15,"at":"2026-12-29T04:52:16.024146Z","step":"implement","purpose":"implement","agent":"command","model":null,"status":"ok","text":"{\"questions\": [\"Which tea?\"]}","usage":{"input_tokens":null,"output_tokens":null,"cost_usd":null},"snapshot":{"tree":"aa98e053bf5f4b8b332fd8912e7dcbd56ffa790a","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"},"transcript":"2e8389d1b1b63cc09c8973be3b28082d6cdb5df0d612f03407bd2036bd58c9fd","ignored":[],"branch":null}','acad836e56471f09287d52b00c1d25eb62e5feeb04d26e643c4e8493f4df6e81','ec19833953bc142a98f4f0696eca1bcd9d0b429d3995ccea12805171d113b1dc');
INSERT INTO "events" VALUES('d8cea69349',16,'step.finished','{"type":"step.finished","version":1,"run_id":"d8cea69349","seq":16,"at":"2026-12-29T04:52:16.041838Z","step":"implement","result":"wait","reason":"1. Which tea?","data":null,"note":null,"has_failed":false,"is_unmet":false,"judged":null,"snapshot":{"tree":"aa98e053bf5f4b8b332fd8912e7dcbd56ffa790a","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"},"agenda":["implement","commit","check","verify","finalize"],"loopback":null,"ending":{"status":"waiting","reason":"1. Which tea?","approval":null}}','ec19833953bc142a98f4f0696eca1bcd9d0b429d3995ccea12805171d113b1dc','6ac0a1b982fd8dff3eb4e5e0ba93c93741873bf0f3e74d4d0bdc5f0d414e21ba');
INSERT INTO "events" VALUES('d8cea69349',17,'run.finished','{"type":"run.finished","version":1,"run_id":"d8cea69349","seq":17,"at":"2026-12-29T04:52:16.088734Z","status":"waiting","reason":"1. Which tea?","snapshot":{"tree":"aa98e053bf5f4b8b332fd8912e7dcbd56ffa790a","head":"1cce53f8cebaa421019e560fe806af145a170128","settled":"1cce53f8cebaa421019e560fe806af145a170128"},"needs_person":false,"resets_at":null,"approval":null}','6ac0a1b982fd8dff3eb4e5e0ba93c93741873bf0f3e74d4d0bdc5f0d414e21ba','19bcc101b9967c8f6da049a03a1b59fb6706ebbb797e044e561ce9c6b69254b1');
INSERT INTO "events" VALUES('ba31c2eff3',18,'work.saved','{"type":"work.saved","version":1,"run_id":"ba31c2eff3","seq":18,"at":"2026-12-29T04:52:16.228209Z","snapshot":{"tree":"5b16e574ef83d96ef88571f86374dd2cadbc9452","head":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","settled":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb"},"pack":"56f7cf147fcfb502da975eb717198590c0f118a20234a131855d5bb49b6d39a7","diff":"638d06425be42f4084173fe0c7c189ba2ed24be35a14ed53dc683928d313bbb9"}','56a2cada4d6b2cf7233bc842e639e89ba722065c02169fa45c75a3b41e40ba46','de47359b41b4b8a18d4df9b5d9ad7e3d7cb07c8330fdf28df698bb02fdf34b36');
INSERT INTO "events" VALUES('ba31c2eff3',19,'step.finished','{"type":"step.finished","version":1,"run_id":"ba31c2eff3","seq":19,"at":"2026-12-29T04:52:16.280727Z","step":"commit","result":"continue","reason":null,"data":null,"note":null,"has_failed":false,"is_unmet":false,"judged":null,"snapshot":{"tree":"5b16e574ef83d96ef88571f86374dd2cadbc9452","head":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","settled":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb"},"agenda":["check","verify","finalize"],"loopback":null,"ending":null}','de47359b41b4b8a18d4df9b5d9ad7e3d7cb07c8330fdf28df698bb02fdf34b36','f5dcb7de8f9a28cd27428303c9a6f239221aca7b4f998f43778646169d0ca0db');
INSERT INTO "events" VALUES('d8cea69349',18,'comment.written','{"type":"comment.written","version":1,"run_id":"d8cea69349","seq":18,"at":"2026-12-29T04:52:16.293234Z","on":"ticket","topic":"run/d8cea69349-asks","comment_id":"9001"}','19bcc101b9967c8f6da049a03a1b59fb6706ebbb797e044e561ce9c6b69254b1','ff10fb8eda0dfb85bb270f9c580114236d79a1148a7485ff3d352c96894fafeb');
INSERT INTO "events" VALUES('d8cea69349',19,'run.reported','{"type":"run.reported","version":1,"run_id":"d8cea69349","seq":19,"at":"2026-12-29T04:52:16.325045Z"}','ff10fb8eda0dfb85bb270f9c580114236d79a1148a7485ff3d352c96894fafeb','083007fe7dc5eda4217c729c6b2a0cfbe7badaa79daf802e0819781cfa82597e');
INSERT INTO "events" VALUES('ba31c2eff3',20,'step.started','{"type":"step.started","version":1,"run_id":"ba31c2eff3","seq":20,"at":"2026-12-29T04:52:16.316707Z","step":"check","gate":true}','f5dcb7de8f9a28cd27428303c9a6f239221aca7b4f998f43778646169d0ca0db','d0378beaaeb64cdf4649aa142eb5b40dd12199bd48963380236046e69224207a');
INSERT INTO "events" VALUES('ba31c2eff3',21,'artifact.added','{"type":"artifact.added","version":1,"run_id":"ba31c2eff3","seq":21,"at":"2026-12-29T04:52:16.593075Z","artifact":{"id":"ba31c2eff3/1","key":"check","title":"Output of true","kind":"report","media_type":"text/plain","file_name":"check-output.txt","size":1,"sha256":"01ba4719c80b6fe911b091a7c05124b64eeece964e09c058ef8f9805daca546b","run_id":"ba31c2eff3","step":"check","execution":4,"commit":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","inputs":[]}}','d0378beaaeb64cdf4649aa142eb5b40dd12199bd48963380236046e69224207a','643093844634254ae681abeebfa1e6a3b28015f3d72c54957932e2aa2375d64c');
INSERT INTO "events" VALUES('ba31c2eff3',22,'step.finished','{"type":"step.finished","version":1,"run_id":"ba31c2eff3","seq":22,"at":"2026-12-29T04:52:16.652564Z","step":"check","result":"continue","reason":null,"data":{"tries":1},"note":null,"has_failed":false,"is_unmet":false,"judged":"5b16e574ef83d96ef88571f86374dd2cadbc9452","snapshot":{"tree":"5b16e574ef83d96ef88571f86374dd2cadbc9452","head":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","settled":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb"},"agenda":["verify","finalize"],"loopback":null,"ending":null}','643093844634254ae681abeebfa1e6a3b28015f3d72c54957932e2aa2375d64c','afa58df3ed81d00382e0df8aef6b2dfea0c8fe95b87799c27a6bb5210b52876d');
INSERT INTO "events" VALUES('ba31c2eff3',23,'step.started','{"type":"step.started","version":1,"run_id":"ba31c2eff3","seq":23,"at":"2026-12-29T04:52:16.671732Z","step":"verify","gate":true}','afa58df3ed81d00382e0df8aef6b2dfea0c8fe95b87799c27a6bb5210b52876d','2c09064c9a57f98fe1498630a6274173a70f004c06418ff649ae56eb9e56c388');
INSERT INTO "events" VALUES('ba31c2eff3',24,'artifact.added','{"type":"artifact.added","version":1,"run_id":"ba31c2eff3","seq":24,"at":"2026-12-29T04:52:16.826195Z","artifact":{"id":"ba31c2eff3/2","key":"verification-prompt","title":"The prompt of verify","kind":"debug","media_type":"text/plain","file_name":"verify-prompt.txt","size":1785,"sha256":"fe94532921720cdc38a8d327f040cafaccc6095546aec82c77ef673823195ee9","run_id":"ba31c2eff3","step":"verify","execution":5,"commit":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","inputs":[]}}','2c09064c9a57f98fe1498630a6274173a70f004c06418ff649ae56eb9e56c388','585fd7e0fbd36a0c11eca13c39a27cf0536192c3f0352cb60320740849eb70d1');
INSERT INTO "events" VALUES('ba31c2eff3',25,'agent.started','{"type":"agent.started","version":1,"run_id":"ba31c2eff3","seq":25,"at":"2026-12-29T04:52:16.919562Z","step":"verify","purpose":"verify","agent":"command","model":null,"read_only":true,"transcript":"agent-03-verify.log","branch":null,"budget_usd":null,"budget_tokens":null}','585fd7e0fbd36a0c11eca13c39a27cf0536192c3f0352cb60320740849eb70d1','3507e178e82a2bf013a20d16dbb811634a2235bcea3c916ccfacfafc26b32253');
INSERT INTO "events" VALUES('ba31c2eff3',26,'agent.finished','{"type":"agent.finished","version":1,"run_id":"ba31c2eff3","seq":26,"at":"2026-12-29T04:52:17.057708Z","step":"verify","purpose":"verify","agent":"command","model":null,"status":"ok","text":"{\"approved\": true, \"summary\": \"A scripted verdict.\", \"items\": []}","usage":{"input_tokens":null,"output_tokens":null,"cost_usd":null},"snapshot":null,"transcript":"df5d1c76a451b3cf72b9b5169947fcd15f883c64a20303fb48a55aab46531123","ignored":[],"branch":null}','3507e178e82a2bf013a20d16dbb811634a2235bcea3c916ccfacfafc26b32253','e8b734662148eb9c13c6ba7c678cfb81cd5a62de2df7af8543eb5fd49ba28f66');
INSERT INTO "events" VALUES('ba31c2eff3',27,'artifact.added','{"type":"artifact.added","version":1,"run_id":"ba31c2eff3","seq":27,"at":"2026-12-29T04:52:17.150342Z","artifact":{"id":"ba31c2eff3/3","key":"verification","title":"Verification","kind":"verification","media_type":"application/json","file_name":"verify-feedback.json","size":91,"sha256":"dec8a4b3d6815ff0dedd3042044a42a2c36a6b6895438137ea7e8277824b8059","run_id":"ba31c2eff3","step":"verify","execution":5,"commit":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","inputs":["ba31c2eff3/2"]}}','e8b734662148eb9c13c6ba7c678cfb81cd5a62de2df7af8543eb5fd49ba28f66','daf63bf442f6ea833693cb5fa615b00ebe5db686d19f7557120d5baf6abec146');
INSERT INTO "events" VALUES('ba31c2eff3',28,'step.finished','{"type":"step.finished","version":1,"run_id":"ba31c2eff3","seq":28,"at":"2026-12-29T04:52:17.187503Z","step":"verify","result":"continue","reason":null,"data":{"approved":true,"summary":"A scripted verdict.","items":[],"criteria":[]},"note":null,"has_failed":false,"is_unmet":false,"judged":"5b16e574ef83d96ef88571f86374dd2cadbc9452","snapshot":{"tree":"5b16e574ef83d96ef88571f86374dd2cadbc9452","head":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","settled":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb"},"agenda":["finalize"],"loopback":null,"ending":null}','daf63bf442f6ea833693cb5fa615b00ebe5db686d19f7557120d5baf6abec146','e643025debee3b0cea365637defb5d9b96d7623481b4c7448e00b1f9d2de8d89');
INSERT INTO "events" VALUES('ba31c2eff3',29,'step.started','{"type":"step.started","version":1,"run_id":"ba31c2eff3","seq":29,"at":"2026-12-29T04:52:17.200246Z","step":"finalize","gate":false}','e643025debee3b0cea365637defb5d9b96d7623481b4c7448e00b1f9d2de8d89','f2083b5fe72433cf9360a5457d9ecf8694097cdbc9d43a07f3a8cad7d68e9a89');
INSERT INTO "events" VALUES('ba31c2eff3',30,'branch.written','{"type":"branch.written","version":1,"run_id":"ba31c2eff3","seq":30,"at":"2026-12-29T04:52:18.527065Z","branch":"devbot/gh-1","commit":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","pushed":true}','f2083b5fe72433cf9360a5457d9ecf8694097cdbc9d43a07f3a8cad7d68e9a89','6aa4d0d96264a32e7586a6055756583561a73e4742b1816ac6da4c8f9866f2f2');
INSERT INTO "events" VALUES('ba31c2eff3',31,'pull_request.published','{"type":"pull_request.published","version":1,"run_id":"ba31c2eff3","seq":31,"at":"2026-12-29T04:52:19.027089Z","number":3,"url":"http://127.0.0.1:18471/acme/widgets/pull/3"}','6aa4d0d96264a32e7586a6055756583561a73e4742b1816ac6da4c8f9866f2f2','8c15ffd0a0e326d90d86583645f2722cad5665e622480f1583b87064f4af9845');
INSERT INTO "events" VALUES('ba31c2eff3',32,'commit.status','{"type":"commit.status","version":1,"run_id":"ba31c2eff3","seq":32,"at":"2026-12-29T04:52:19.114973Z","commit":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","state":"success","description":"2 gates: 2 passed"}','8c15ffd0a0e326d90d86583645f2722cad5665e622480f1583b87064f4af9845','ccecb1f0fbf28c37358e18bac6c07aa9e05db07dc42a4a8da7e2c66665d5105d');
INSERT INTO "events" VALUES('ba31c2eff3',33,'comment.written','{"type":"comment.written","version":1,"run_id":"ba31c2eff3","seq":33,"at":"2026-12-29T04:52:19.248569Z","on":"pull_request","topic":"evidence/3","comment_id":"9002"}','ccecb1f0fbf28c37358e18bac6c07aa9e05db07dc42a4a8da7e2c66665d5105d','96732e8de3709890388b34a949cc640cf4c0d0aafb0777b82acffc837d443333');
INSERT INTO "events" VALUES('ba31c2eff3',34,'step.finished','{"type":"step.finished","version":1,"run_id":"ba31c2eff3","seq":34,"at":"2026-12-29T04:52:19.285396Z","step":"finalize","result":"continue","reason":null,"data":null,"note":null,"has_failed":false,"is_unmet":false,"judged":null,"snapshot":{"tree":"5b16e574ef83d96ef88571f86374dd2cadbc9452","head":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb","settled":"43fcf5973db656e1266281be2b2c3dfc0ec3e1fb"},"agenda":["finalize"],"loopback":null,"ending":{"status":"delivered","reason":null,"approval":null}}','96732e8de3709890388b34a949cc640cf4c0d0aafb0777b82acffc837d443333','78d5f8b825931dd37a3adcd511e2539c68caafc8513f171592f8082c960f1d10');
INSERT INTO "events" VALUES('ba31c2eff3',35,'run.finished','{"type":"run.finished","version":1,"run_id":"ba31c2eff3","seq":35,"at":"2026-12-29T04:52:19.330195Z","status":"delivered","reason":null,"snapshot":null,"needs_person":false,"resets_at":null,"approval":null}','78d5f8b825931dd37a3adcd511e2539c68caafc8513f171592f8082c960f1d10','c90f5d37dfa2310e867c71b2794a2140d442e0b430744c19a40a647e038b558f');
INSERT INTO "events" VALUES('ba31c2eff3',36,'ticket.linked','{"type":"ticket.linked","version":1,"run_id":"ba31c2eff3","seq":36,"at":"2026-12-29T04:52:19.494441Z","url":"http://127.0.0.1:18471/acme/widgets/pull/3"}','c90f5d37dfa2310e867c71b2794a2140d442e0b430744c19a40a647e038b558f','c4535393ea49f6f731878497f2b43d026b861eebaf60c5afa65cf455dc062deb');
INSERT INTO "events" VALUES('ba31c2eff3',37,'ticket.moved','{"type":"ticket.moved","version":1,"run_id":"ba31c2eff3","seq":37,"at":"2026-12-29T04:52:19.608145Z","status":"In Review"}','c4535393ea49f6f731878497f2b43d026b861eebaf60c5afa65cf455dc062deb','c35009d01cf134b4aaf609980e090df6d385803284b975dcff3a6619361a6ef0');
INSERT INTO "events" VALUES('ba31c2eff3',38,'comment.written','{"type":"comment.written","version":1,"run_id":"ba31c2eff3","seq":38,"at":"2026-12-29T04:52:19.746778Z","on":"ticket","topic":"run/ba31c2eff3","comment_id":"9003"}','c35009d01cf134b4aaf609980e090df6d385803284b975dcff3a6619361a6ef0','173751b9870e39c4691bd4d4c0ed62f84f6f23cd1091dad7cda11ffa1a9b7bb8');
INSERT INTO "events" VALUES('ba31c2eff3',39,'run.reported','{"type":"run.reported","version":1,"run_id":"ba31c2eff3","seq":39,"at":"2026-12-29T04:52:19.760628Z"}','173751b9870e39c4691bd4d4c0ed62f84f6f23cd1091dad7cda11ffa1a9b7bb8','d4485341eb7f163852f1a3bd3210aaa208e73623192c067997c2b949c8aa1655');
CREATE TABLE hosts (
	id VARCHAR NOT NULL, 
	home VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	max_concurrency INTEGER NOT NULL, 
	beat_at DOUBLE NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE leases (
	task_id VARCHAR NOT NULL, 
	token VARCHAR NOT NULL, 
	home VARCHAR NOT NULL, 
	host VARCHAR, 
	renewed_at DOUBLE NOT NULL, 
	cancellation TEXT, 
	PRIMARY KEY (task_id), 
	FOREIGN KEY(host) REFERENCES hosts (id) ON DELETE CASCADE
);
CREATE TABLE notes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	repository VARCHAR NOT NULL, 
	text TEXT NOT NULL, 
	run_id VARCHAR, 
	written DOUBLE NOT NULL
);
CREATE TABLE pull_requests (
	id VARCHAR NOT NULL, 
	url TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	task_id VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	repository VARCHAR NOT NULL, 
	repo VARCHAR, 
	branch VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	opened_at DOUBLE NOT NULL, 
	ended_at DOUBLE, 
	is_watched BOOLEAN NOT NULL, 
	rounds INTEGER NOT NULL, 
	cost_usd DOUBLE, 
	version VARCHAR, 
	head VARCHAR, 
	head_since DOUBLE, 
	tallied_state VARCHAR DEFAULT '' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "pull_requests" VALUES('24352ceb2bc8b2a7','http://127.0.0.1:18471/acme/widgets/pull/3',3,'683c0afc85afa266','ba31c2eff3','http://127.0.0.1:18471/acme/widgets.git','app','devbot/gh-1','open',1.79851993902708911891e+09,NULL,1,0,NULL,'f13c8bb2e1bf9a45/',NULL,NULL,'');
CREATE TABLE runs (
	number INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	task_id VARCHAR NOT NULL, 
	task_key VARCHAR NOT NULL, 
	repository VARCHAR NOT NULL, 
	branch VARCHAR, 
	last_seq INTEGER NOT NULL, 
	last_hash VARCHAR NOT NULL, 
	summary_seq INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "runs" VALUES(1,'d8cea69349','2085058bb23f905f','gh-2','http://127.0.0.1:18471/acme/widgets.git','devbot/gh-2',19,'083007fe7dc5eda4217c729c6b2a0cfbe7badaa79daf802e0819781cfa82597e',0);
INSERT INTO "runs" VALUES(2,'ba31c2eff3','683c0afc85afa266','gh-1','http://127.0.0.1:18471/acme/widgets.git','devbot/gh-1',39,'d4485341eb7f163852f1a3bd3210aaa208e73623192c067997c2b949c8aa1655',0);
CREATE TABLE shifts (
	name VARCHAR NOT NULL, 
	setting VARCHAR NOT NULL, 
	due_at DOUBLE NOT NULL, 
	claim BIGINT NOT NULL, 
	done_at DOUBLE, 
	found INTEGER, 
	failures INTEGER NOT NULL, 
	error TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "shifts" VALUES('source:issues','60 9f598fd3bf2a1304',1.79851996538700532914e+09,0,1.79851991498099851606e+09,2,0,NULL);
INSERT INTO "shifts" VALUES('repo:app','60 ',1.7985199998670032025e+09,0,1.79851994225998973843e+09,1,0,NULL);
CREATE TABLE spending (
	day VARCHAR NOT NULL, 
	usd DOUBLE NOT NULL, 
	unpriced_calls INTEGER NOT NULL, 
	PRIMARY KEY (day)
);
INSERT INTO "spending" VALUES('2026-12-29',0.0,5);
CREATE TABLE summaries (
	number INTEGER NOT NULL, 
	task_id VARCHAR NOT NULL, 
	is_follow_up BOOLEAN NOT NULL, 
	facts TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (number)
);
CREATE TABLE tallied (
	task_id VARCHAR NOT NULL, 
	cells TEXT NOT NULL, 
	PRIMARY KEY (task_id)
);
CREATE TABLE tallies (
	span INTEGER NOT NULL, 
	start INTEGER NOT NULL, 
	repo VARCHAR NOT NULL, 
	agent VARCHAR NOT NULL, 
	counts TEXT NOT NULL, 
	PRIMARY KEY (span, start, repo, agent)
);
CREATE TABLE terms (
	term VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY (term, number)
)
 WITHOUT ROWID

;
CREATE TABLE tickets (
	number INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	reference TEXT NOT NULL, 
	"key" VARCHAR NOT NULL, 
	title TEXT NOT NULL, 
	url TEXT, 
	repo VARCHAR, 
	rank INTEGER NOT NULL, 
	state VARCHAR NOT NULL, 
	reason TEXT, 
	version VARCHAR, 
	tried VARCHAR, 
	job VARCHAR, 
	sent BOOLEAN NOT NULL, 
	retries INTEGER NOT NULL, 
	due_at DOUBLE, 
	watched_until DOUBLE, 
	run_id VARCHAR, 
	branch VARCHAR, 
	pr_url TEXT, 
	pr_open BOOLEAN NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "tickets" VALUES(1,'55e960d4722a11d2','issues','http://127.0.0.1:18471/acme/widgets/issues/1','gh-1','Add a greeting','http://127.0.0.1:18471/acme/widgets/issues/1','app',1126788000,'delivered',NULL,NULL,NULL,'71dc68cb50d3d807',1,0,NULL,NULL,'ba31c2eff3','devbot/gh-1','http://127.0.0.1:18471/acme/widgets/pull/3',1,1.79851993985698509212e+09);
INSERT INTO "tickets" VALUES(2,'4081730af99c4a49','issues','http://127.0.0.1:18471/acme/widgets/issues/2','gh-2','Add tea','http://127.0.0.1:18471/acme/widgets/issues/2','app',1126788001,'waiting','1. Which tea?',NULL,NULL,'cb0e8a647d3e466f',1,0,NULL,1.80629593637199115756e+09,'d8cea69349',NULL,NULL,0,1.79851993647901105882e+09);
CREATE INDEX ix_runs_repository ON runs (repository);
CREATE INDEX ix_runs_task_id ON runs (task_id);
CREATE INDEX ix_runs_behind ON runs (number) WHERE summary_seq != last_seq;
CREATE INDEX ix_tickets_watched_until ON tickets (watched_until);
CREATE INDEX ix_tickets_pr_open ON tickets (pr_open);
CREATE INDEX ix_tickets_state ON tickets (state);
CREATE INDEX ix_tickets_due_at ON tickets (due_at);
CREATE INDEX ix_pull_requests_task_id ON pull_requests (task_id);
CREATE INDEX ix_pull_requests_is_watched ON pull_requests (is_watched);
CREATE INDEX ix_pull_requests_untallied ON pull_requests (task_id) WHERE tallied_state != state;
CREATE INDEX ix_summaries_task_id ON summaries (task_id);
CREATE INDEX ix_notes_repository ON notes (repository);
DELETE FROM "sqlite_sequence";
COMMIT;
